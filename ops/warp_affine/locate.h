// Where the pixels of some rows of a tile find their taps.
#ifndef OPS_WARP_AFFINE_LOCATE_H_
#define OPS_WARP_AFFINE_LOCATE_H_

#include "lanes.h"
#include "mapping.h"

enum { TILE_WIDTH = 64, TILE_HEIGHT = 32, STRIP_HEIGHT = 8 };
enum { STRIP_PIXELS = STRIP_HEIGHT * TILE_WIDTH };

typedef struct {
  int height, vectors;                // its rows, and the vectors in each
  int64_t ahead;                      // about how many bytes further on the next tile's taps are
  real columns[TILE_WIDTH / LANES];   // of the result
  real across[STRIP_PIXELS / LANES];  // the fractions of the positions
  real down[STRIP_PIXELS / LANES];
  int32_t offsets[STRIP_PIXELS];  // in bytes, of each pixel's first tap
} strip;

// The offsets are from the source pixel at (`top`, `left`). They fit an int32, and so may wrap
// around on the way.
typedef struct {
  int top, left;
  uint32_t pitch, pixel_bytes;
} addressing;

// position_of, for a vector of columns. Beyond FARTHEST the fraction is 0, clamped or not.
OW_KERNEL real positions_of(coordinate axis, float start, real columns, int taps) {
  if (taps < 4) return multiply_add(columns, splat(axis.per_column), splat(start));
  return ow_px_clamp(columns * axis.per_column + start, axis.low, axis.high);
}

OW_KERNEL void locate(strip *s, mapping map, int top, addressing from, int taps) {
  const int height = s->height, vectors = s->vectors, before = taps == 4;
  const uint32_t origin =
      (from.top + before) * from.pitch + (from.left + before) * from.pixel_bytes;
  for (int64_t row = top, v = 0; row < top + height; row++) {
    const float start_x = row_start(map.x, row), start_y = row_start(map.y, row);
    for (int64_t k = 0; k < vectors; k++, v++) {
      const real x = positions_of(map.x, start_x, s->columns[k], taps);
      const real y = positions_of(map.y, start_y, s->columns[k], taps);
      const real whole_x = taps == 1 ? x : ow_px_floor(x);
      const real whole_y = taps == 1 ? y : ow_px_floor(y);
      const ow_px_u32 offsets = (ow_px_u32)ow_px_round(whole_y) * from.pitch +
                                (ow_px_u32)ow_px_round(whole_x) * from.pixel_bytes - origin;
      memcpy(s->offsets + v * LANES, &offsets, sizeof offsets);
      if (taps > 1) s->across[v] = x - whole_x, s->down[v] = y - whole_y;
    }
  }
}

#endif
