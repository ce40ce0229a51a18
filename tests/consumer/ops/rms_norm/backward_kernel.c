#include "scale.h"

// With u = x * scale and g = grad * (1 + weight): (g - u * mean(g * u)) * scale.
OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *x, const ow_t *weight, ow_t *out) {
  ow_vec scale = scale_of(row, x);
  ow_vec dot =
      OW_SUM(i, row, ow_load(grad, i) * (1 + ow_load(weight, i)) * (ow_load(x, i) * scale));
  ow_vec along = dot / (ow_real)row.length;
  OW_FOR(i, row, ({
           ow_vec given = ow_load(grad, i) * (1 + ow_load(weight, i));
           ow_store(out, i, (given - ow_load(x, i) * scale * along) * scale);
         }));
}
