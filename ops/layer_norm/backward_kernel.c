// With u the standardised row and g = grad * weight:
// grad_x = (g - mean(g) - u * mean(g * u)) * scale.
// grad_weight is the sum of grad * u over all rows, and grad_bias that of grad.
#include "moments.h"

OW_KERNEL void differentiate(ow_row row, moments m, const ow_t *grad, const ow_t *x,
                             const ow_t *weight, ow_t *grad_x, ow_real *grad_weight,
                             ow_real *grad_bias) {
  // The moments and the first sum wait for memory. The last two passes have the time to fetch what
  // comes next.
  const ow_row first = ow_row_of(row.length);
  row.fetches = true;
  ow_real length = row.length;
  ow_vec mean_g = OW_SUM(i, first, ow_load(grad, i) * load_or(weight, i, 1)) / length;
  ow_vec dot = OW_SUM(
      i, row, ({
        ow_vec given = ow_load(grad, i), share = given * standardise(m, ow_load(x, i));
        // Both are loaded before either is stored, or the second load might wait for the store.
        ow_vec shares = ow_load(grad_weight, i) + share, givens = ow_load(grad_bias, i) + given;
        ow_vec weighted = share * load_or(weight, i, 1);
        ow_store(grad_weight, i, shares);
        ow_store(grad_bias, i, givens);
        weighted;
      }));
  ow_vec mean_gu = dot / length;
  OW_FOR(i, row, ({
           __builtin_prefetch(x + row.length + i.offset, 0, 2);
           ow_vec centred = ow_load(grad, i) * load_or(weight, i, 1) - mean_g;
           ow_store(grad_x, i,
                    ow_fma(-standardise(m, ow_load(x, i)), mean_gu, centred) * m.scale * m.gain);
         }));
}

// Kept apart, so that the usual row pays for no gain.
OW_OUTLINE void with_gain(ow_row row, ow_vec power, const ow_t *grad, const ow_t *x,
                          const ow_t *weight, ow_scalar eps, ow_t *grad_x, ow_real *grad_weight,
                          ow_real *grad_bias) {
  moments m = moments_in_range(ow_row_of(row.length), x, eps, power);
  differentiate(row, m, grad, x, weight, grad_x, grad_weight, grad_bias);
}

OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *x, const ow_t *weight,
                      ow_scalar eps, ow_t *grad_x, ow_real *grad_weight, ow_real *grad_bias) {
  moments m = moments_with(ow_row_of(row.length), x, eps, ow_splat(1));
  if (OW_NEEDS_GAIN(m.power))
    with_gain(row, m.power, grad, x, weight, eps, grad_x, grad_weight, grad_bias);
  else differentiate(row, m, grad, x, weight, grad_x, grad_weight, grad_bias);
}
