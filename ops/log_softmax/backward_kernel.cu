#include "opwright/cuda/rowwise.cuh"

OW_KERNEL void kernel(const auto &row, auto grad, auto y, auto out) {
  const auto grads = row.keep(grad);
  const auto total = row.sum(grads);
  row.each([&](auto i) { out.store(i, grads(i) - ow_exp(y(i)) * total); });
}
