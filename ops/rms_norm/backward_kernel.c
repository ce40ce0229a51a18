#include "opwright/kernel.h"

// With u = x * scale and g = grad * weight: grad_x = (g - u * mean(g * u)) * scale.
OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *x, const ow_t *weight,
                      ow_scalar eps, ow_t *grad_x, ow_real *grad_weight) {
  ow_real length = row.length;
  ow_vec scale = 1 / ow_sqrt(OW_SUM(i, row, ow_square(ow_load(x, i))) / length + eps);
  ow_vec along = OW_SUM(i, row, ({
                          ow_vec share = ow_load(grad, i) * (ow_load(x, i) * scale);
                          ow_accumulate(grad_weight, i, share);
                          share *ow_load(weight, i);
                        })) /
                 length;
  OW_FOR(i, row, ({
           ow_vec g = ow_load(grad, i) * ow_load(weight, i);
           ow_store(grad_x, i, (g - ow_load(x, i) * scale * along) * scale);
         }));
}
