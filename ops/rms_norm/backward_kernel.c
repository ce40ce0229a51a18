#include "opwright/kernel.h"

// With u = x * scale and g = grad * weight: grad_x = (g - u * mean(g * u)) * scale.
OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *x, const ow_t *weight,
                      ow_scalar eps, ow_t *grad_x, ow_real *grad_weight) {
  ow_real length = row.length;
  ow_vec scale = 1 / ow_sqrt(OW_SUM(i, row, ow_square(ow_load(x, i))) / length + eps);
  ow_vec dot = OW_SUM(i, row, ow_load(grad, i) * (ow_load(x, i) * scale) * ow_load(weight, i));
  ow_vec along = dot / length;
  OW_FOR(i, row, ({
           ow_vec unit = ow_load(x, i) * scale, given = ow_load(grad, i);
           ow_accumulate(grad_weight, i, given * unit);
           ow_store(grad_x, i, (given * ow_load(weight, i) - unit * along) * scale);
         }));
}
