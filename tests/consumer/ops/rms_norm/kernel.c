#include "scale.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, const ow_t *weight, ow_t *out) {
  ow_vec scale = scale_of(row, x);
  OW_FOR(i, row, ow_store(out, i, ow_load(x, i) * scale * (1 + ow_load(weight, i))));
}
