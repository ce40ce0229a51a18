#include "scaling.cuh"

// With u = x * scale and g = grad * weight: grad_x = (g - u * mean(g * u)) * scale.
OW_KERNEL void kernel(const auto &row, auto grad, auto x, auto weight, auto eps, auto grad_x,
                      auto grad_weight) {
  const auto values = row.keep(x);
  const auto grads = row.keep(grad);
  const auto s = scaling_of(row, values, eps);
  const auto mean_gu =
      row.sum([&](auto i) { return grads(i) * s.normalise(values(i)) * weight(i); }) / row.length;
  row.each([&](auto i) {
    const auto unit = s.normalise(values(i));
    grad_weight.accumulate(i, grads(i) * unit);
    grad_x.store(i, (grads(i) * weight(i) - unit * mean_gu) * s.scale * s.gain);
  });
}
