#include "moments.cuh"

// With u the standardised row and g = grad * weight:
// grad_x = (g - mean(g) - u * mean(g * u)) * scale.
OW_KERNEL void kernel(const auto &row, auto grad, auto x, auto weight, auto eps, auto grad_x,
                      auto grad_weight, auto grad_bias) {
  const auto values = row.keep(x);
  const auto grads = row.keep(grad);
  const auto m = moments_of(row, values, eps);
  const auto units = row.keep([&](auto i) { return m.standardise(values(i)); });
  const auto weighted = [&](auto i) { return weight ? grads(i) * weight(i) : grads(i); };
  const auto mean_g = row.sum(weighted) / row.length;
  const auto mean_gu = row.sum([&](auto i) { return weighted(i) * units(i); }) / row.length;
  row.each([&](auto i) {
    grad_weight.accumulate(i, grads(i) * units(i));
    grad_bias.accumulate(i, grads(i));
    grad_x.store(i, (weighted(i) - mean_g - units(i) * mean_gu) * m.scale * m.gain);
  });
}
