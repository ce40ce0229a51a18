// Inverse mapping: each pixel of the result finds its position in the source by the inverse matrix
// and a division, and interpolates there as warp_affine does. Near the horizon the corners of a
// tile say nothing of the rest, so the positions go through remap's table.
#include "homography.h"

typedef homography field;
typedef double doubles __attribute__((vector_size(2 * OW_VECTOR_BYTES)));

// The positions of a vector of pixels, from `column` on.
OW_KERNEL void positions_in(const field *h, int row, int column, int count, ow_vf32 *x,
                            ow_vf32 *y) {
  ow_vf32 columns;
  OW_UNROLLED(k, OW_LANES_F32) columns[k] = k;
  columns += (float)column;
  if (h->in_double) {
    const doubles wide = __builtin_convertvector(columns, doubles);
    doubles sums[3];
    OW_UNROLLED(k, 3)
    sums[k] = wide * (double)h->rows[k][0] + (double)at_first_column(h->rows[k], row);
    const doubles scale = 1 / sums[2];
    *x = __builtin_convertvector(sums[0] * scale, ow_vf32);
    *y = __builtin_convertvector(sums[1] * scale, ow_vf32);
    return;
  }
  ow_vf32 sums[3];
  OW_UNROLLED(k, 3) {
    sums[k] = ow_fma_f32(columns, ow_splat_f32(h->rows[k][0]),
                         ow_splat_f32(at_first_column(h->rows[k], row)));
  }
  *x = sums[0] / sums[2], *y = sums[1] / sums[2];
}

#include "ops/remap/table.h"

// The contract lists the borders in the order of ow_border.
OW_KERNEL void kernel(ow_band band, ow_image x, ow_floats matrix, ow_ints size, int interpolation,
                      int border, ow_floats value, bool inverse, const ow_value *alpha,
                      ow_image out) {
  const int taps = taps_of(interpolation);
  const homography h = homography_of(matrix.items, inverse, taps);
  warp_by_table(warp_of(x, taps, border, value, ow_has_alpha(alpha), out), band, &h);
}
