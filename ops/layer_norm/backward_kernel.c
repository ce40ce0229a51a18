#include "moments.h"

// With u the standardised row and g = grad * weight:
// grad_x = (g - mean(g) - u * mean(g * u)) * scale.
OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *x, const ow_t *weight,
                      ow_scalar eps, ow_t *grad_x, ow_real *grad_weight, ow_real *grad_bias) {
  ow_real length = row.length;
  moments m = moments_of(row, x, eps);
  ow_real *weighted = row.scratch;
  ow_vec level =
      OW_SUM(i, row, ow_store(weighted, i, ow_load(grad, i) * load_or(weight, i, 1))) / length;
  ow_vec along = OW_SUM(i, row, ow_load(weighted, i) * standardise(m, ow_load(x, i))) / length;
  OW_FOR(i, row, ({
           ow_vec unit = standardise(m, ow_load(x, i)), given = ow_load(grad, i);
           ow_accumulate(grad_weight, i, given * unit);
           ow_accumulate(grad_bias, i, given);
           ow_store(grad_x, i, (ow_load(weighted, i) - level - unit * along) * m.scale);
         }));
}
