#include "opwright/cuda/rowwise.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto weight, auto eps, auto out) {
  const auto values = row.keep(x);
  const auto mean_square = row.sum([&](auto i) { return ow_square(values(i)); }) / row.length;
  const auto scale = 1 / ow_sqrt(mean_square + eps);
  row.each([&](auto i) { out.store(i, values(i) * scale * weight(i)); });
}
