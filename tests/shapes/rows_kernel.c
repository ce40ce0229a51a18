#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, const int8_t *count, const ow_t *floor, ow_t *y,
                      ow_t *peak) {
  ow_put(peak, OW_MAX(i, row, ow_abs(ow_load(x, i)))[0]);
  OW_FOR(i, row, ow_store(y, i, (floor ? ow_load(floor, i) : ow_load(x, i)) * (ow_real)*count));
}
