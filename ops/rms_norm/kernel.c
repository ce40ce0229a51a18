#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, const ow_t *weight, ow_scalar eps, ow_t *out) {
  ow_vec mean_square = OW_SUM(i, row, ow_square(ow_load(x, i))) / (ow_real)row.length;
  ow_vec scale = 1 / ow_sqrt(mean_square + eps);
  OW_FOR(i, row, ow_store(out, i, ow_load(x, i) * scale * ow_load(weight, i)));
}
