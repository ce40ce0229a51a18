// Rotary position embedding. With a and b the halves of a row, each pair (a[i], b[i]) is rotated:
// out = (a cos - b sin, b cos + a sin). rotate.h spreads the rows over the threads.
#include "rotate.h"

OW_KERNEL void rotate_row(int64_t half, const ow_t *x, const ow_t *cos, const ow_t *sin,
                          ow_t *out) {
  OW_FOR(i, ow_row_of(half), ({
           ow_vec a = ow_load(x, i), b = ow_load(x + half, i);
           ow_vec first = ow_fma(a, ow_load(cos, i), -(b * ow_load(sin, i)));
           ow_vec second = ow_fma(b, ow_load(cos + half, i), a * ow_load(sin + half, i));
           ow_store(out, i, first);
           ow_store(out + half, i, second);
         }));
}

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *cos, const ow_tensor *sin,
                      const ow_tensor *out) {
  rotate(x, cos, sin, out);
}
