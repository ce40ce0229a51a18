// Each pixel of the result reads its position in the source from the maps, and interpolates there
// as warp_affine does. table.h joins the maps to that operator's tiles and samplers.

typedef struct {
  ow_image x, y;
} field;

enum { NEXT_TILE = 64 };  // in columns

// The positions of `count` pixels from `column` on.
OW_KERNEL void positions_in(const field *maps, int row, int column, int count, ow_vf32 *x,
                            ow_vf32 *y) {
  const float *xs = ow_image_row(maps->x, row), *ys = ow_image_row(maps->y, row);
  __builtin_prefetch(xs + column + NEXT_TILE), __builtin_prefetch(ys + column + NEXT_TILE);
  *x = ow_load_f32(xs + column, count), *y = ow_load_f32(ys + column, count);
}

#include "table.h"

// The contract lists the borders in the order of ow_border.
OW_KERNEL void kernel(ow_band band, ow_image x, ow_image map_x, ow_image map_y, int interpolation,
                      int border, ow_floats value, ow_image out) {
  const warp w = warp_of(x, taps_of(interpolation), border, value, false, out);
  warp_by_table(w, band, &(field){map_x, map_y});
}
