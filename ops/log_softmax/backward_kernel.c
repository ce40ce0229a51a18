#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_row row, const ow_t *grad, const ow_t *y, ow_t *out) {
  ow_vec total = OW_SUM(i, row, ow_load(grad, i));
  OW_FOR(i, row, ow_store(out, i, ow_load(grad, i) - ow_exp(ow_load(y, i)) * total));
}
