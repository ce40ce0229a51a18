#include "opwright/cuda/rowwise.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto out) {
  // Subtracting the peak keeps every exponential at or below 1.
  const auto values = row.keep(x);
  const auto peak = row.max(values);
  const auto weights = row.keep([&](auto i) { return ow_exp(values(i) - peak); });
  const auto scale = 1 / row.sum(weights);
  row.each([&](auto i) { out.store(i, weights(i) * scale); });
}
