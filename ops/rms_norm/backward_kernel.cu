#include "opwright/cuda/rowwise.cuh"

// With u = x * scale and g = grad * weight: grad_x = (g - u * mean(g * u)) * scale.
OW_KERNEL void kernel(const auto &row, auto grad, auto x, auto weight, auto eps, auto grad_x,
                      auto grad_weight) {
  const auto values = row.keep(x);
  const auto grads = row.keep(grad);
  const auto mean_square = row.sum([&](auto i) { return ow_square(values(i)); }) / row.length;
  const auto scale = 1 / ow_sqrt(mean_square + eps);
  const auto along =
      row.sum([&](auto i) { return grads(i) * (values(i) * scale) * weight(i); }) / row.length;
  row.each([&](auto i) {
    const auto unit = values(i) * scale;
    grad_weight.accumulate(i, grads(i) * unit);
    grad_x.store(i, (grads(i) * weight(i) - unit * along) * scale);
  });
}
