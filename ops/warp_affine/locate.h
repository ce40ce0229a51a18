// Where the pixels of some rows of a tile find their taps. The including file first defines
// `mapping`, whose `x` and `y` are each a `coordinate`.
#ifndef OPS_WARP_AFFINE_LOCATE_H_
#define OPS_WARP_AFFINE_LOCATE_H_

#include "lanes.h"
#include "taps.h"

enum { TILE_WIDTH = 64, TILE_HEIGHT = 32, STRIP_HEIGHT = 8 };
enum { STRIP_PIXELS = STRIP_HEIGHT * TILE_WIDTH };

typedef struct {
  int left;                           // its first column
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

// The position of a pixel, and those of a vector of `columns` that starts at `left`. The including
// file defines both.
OW_KERNEL float position_of(coordinate axis, float row, float column, int taps);
OW_KERNEL real positions_of(coordinate axis, int row, int left, real columns, int taps);

OW_KERNEL void locate(strip *s, mapping map, int top, addressing from, int taps) {
  const int left = s->left, height = s->height, vectors = s->vectors, before = taps == 4;
  const uint32_t origin =
      (from.top + before) * from.pitch + (from.left + before) * from.pixel_bytes;
  for (int64_t row = top, v = 0; row < top + height; row++) {
    for (int64_t k = 0; k < vectors; k++, v++) {
      const real x = positions_of(map.x, row, left + k * LANES, s->columns[k], taps);
      const real y = positions_of(map.y, row, left + k * LANES, s->columns[k], taps);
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
