#include "ops/rms_norm/scaling.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto residual, auto weight, auto eps) {
  row.each([&](auto i) { residual.store(i, residual(i) + x(i)); });
  const auto sums = row.keep(residual);
  const auto s = scaling_of(row, sums, eps);
  row.each([&](auto i) { x.store(i, s.normalise(sums(i)) * weight(i)); });
}
