// With u = x * scale and g = grad * weight: grad_x = (g - u * mean(g * u)) * scale.
// grad_weight is the sum of grad * u over all rows.
#include "scaling.h"

OW_KERNEL void differentiate(ow_row row, scaling s, const ow_t *grad, const ow_t *x,
                             const ow_t *weight, ow_t *grad_x, ow_real *grad_weight) {
  ow_vec dot =
      OW_SUM(i, row, ow_load(grad, i) * (ow_load(x, i) * s.gain * s.scale) * ow_load(weight, i));
  ow_vec mean_gu = dot / (ow_real)row.length;
  OW_FOR(i, row, ({
           ow_vec unit = ow_load(x, i) * s.gain * s.scale, given = ow_load(grad, i);
           ow_accumulate(grad_weight, i, given * unit);
           ow_store(grad_x, i, (given * ow_load(weight, i) - unit * mean_gu) * s.scale * s.gain);
         }));
}

// Kept apart, so that the usual row pays for no gain.
OW_OUTLINE void with_gain(ow_row row, ow_vec power, const ow_t *grad, const ow_t *x,
                          const ow_t *weight, ow_scalar eps, ow_t *grad_x, ow_real *grad_weight) {
  differentiate(row, scaling_in_range(row, x, eps, power), grad, x, weight, grad_x, grad_weight);
}

OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *x, const ow_t *weight,
                      ow_scalar eps, ow_t *grad_x, ow_real *grad_weight) {
  scaling s = scaling_with(row, x, eps, ow_splat(1));
  if (OW_NEEDS_GAIN(s.power)) with_gain(row, s.power, grad, x, weight, eps, grad_x, grad_weight);
  else differentiate(row, s, grad, x, weight, grad_x, grad_weight);
}
