// The gradient of rms_norm at the new residual, plus that residual's own. x and residual share it.
#include "scaled.h"

OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *grad_sum, const ow_t *sum,
                      const ow_t *weight, ow_scalar eps, ow_t *grad_x, ow_t *grad_residual,
                      ow_real *grad_weight) {
  const scaling s = scaling_of(row, sum, eps);
  const ow_vec along =
      OW_SUM(i, row, ow_load(grad, i) * (ow_load(sum, i) * s.gain * s.scale) * ow_load(weight, i)) /
      (ow_real)row.length;
  OW_FOR(i, row, ({
           const ow_vec unit = ow_load(sum, i) * s.gain * s.scale, given = ow_load(grad, i);
           const ow_vec through = (given * ow_load(weight, i) - unit * along) * s.scale * s.gain;
           ow_accumulate(grad_weight, i, given * unit);
           ow_store(grad_residual, i, ow_store(grad_x, i, through + ow_load(grad_sum, i)));
         }));
}
