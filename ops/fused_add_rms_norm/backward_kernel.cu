#include "ops/rms_norm/scaling.cuh"

OW_KERNEL void kernel(const auto &row, auto grad, auto grad_sum, auto sum, auto weight, auto eps,
                      auto grad_x, auto grad_residual, auto grad_weight) {
  const auto sums = row.keep(sum);
  const auto s = scaling_of(row, sums, eps);
  const auto along =
      row.sum([&](auto i) { return grad(i) * s.normalise(sums(i)) * weight(i); }) / row.length;
  row.each([&](auto i) {
    const auto unit = s.normalise(sums(i)), given = grad(i);
    const auto both = (given * weight(i) - unit * along) * s.scale * s.gain + grad_sum(i);
    grad_weight.accumulate(i, given * unit);
    grad_x.store(i, both), grad_residual.store(i, both);
  });
}
