#include "opwright/cuda/rowwise.cuh"

OW_KERNEL void kernel(const auto &row, auto grad, auto y, auto out) {
  const auto grads = row.keep(grad);
  const auto weights = row.keep(y);
  const auto weighted_mean = row.sum([&](auto i) { return grads(i) * weights(i); });
  row.each([&](auto i) { out.store(i, (grads(i) - weighted_mean) * weights(i)); });
}
