#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, ow_scalar negative_slope, ow_t *out) {
  OW_FOR(i, row, {
    ow_vec v = ow_load(x, i);
    ow_store(out, i, ow_select(v > 0, v, v * negative_slope));
  });
}
