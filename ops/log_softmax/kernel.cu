#include "opwright/cuda/rowwise.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto out) {
  // Subtracting the peak keeps every exponential at or below 1.
  const auto values = row.keep(x);
  const auto peak = row.max(values);
  const auto log_total = ow_log(row.sum([&](auto i) { return ow_exp(values(i) - peak); }));
  // Two subtractions: adding the logarithm to a large peak first would round it away.
  row.each([&](auto i) { out.store(i, (values(i) - peak) - log_total); });
}
