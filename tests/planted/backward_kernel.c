#include "opwright/kernel.h"
#include "planted.h"

OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *x, const ow_t *weight, ow_t *out) {
  ow_real length = row.length;
  ow_vec scale = 1 / ow_sqrt(OW_SUM(i, row, ow_square(ow_load(x, i))) / length + 1e-6f);
  ow_vec dot = OW_SUM(i, row, ow_load(grad, i) * ow_load(weight, i) * ow_load(x, i));
  // The usual slip: the scale is taken for a constant.
  ow_vec along = planted("wrong_backward") ? ow_splat(0) : dot * scale * scale / length;
  OW_FOR(i, row,
         ow_store(out, i, (ow_load(grad, i) * ow_load(weight, i) - ow_load(x, i) * along) * scale));
}
