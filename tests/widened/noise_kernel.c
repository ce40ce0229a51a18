#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, ow_random seed, ow_e4m3 *out) {
  const ow_random other = ow_next_draw(seed);
  OW_FOR(i, row, ({
           const ow_mask is_kept = ow_uniform_at(seed, i) < ow_uniform_at(other, i);
           ow_store(out, i, ow_select(is_kept, ow_load(x, i), ow_splat(0)));
         }));
}
