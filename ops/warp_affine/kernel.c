// Inverse mapping: each pixel of the result finds its position in the source, and interpolates the
// 1, 2 x 2 or 4 x 4 pixels there, which are its taps.
//
// The result is computed in tiles, so that at any angle the source of one is a compact box that
// stays in the cache. No tap is checked against the edges: where a box crosses one, it is first
// copied with its border.
//
//   mapping.h   the inverse matrix, and a pixel's position; for both devices
//   locate.h    the offsets and fractions of a vector of pixels
//   sample.h    gathers the taps and interpolates them, with the arithmetic of filters.h
//   tile.h      those two steps for a tile, from the source itself or from a copy
//   band.h      the choice between those, for each tile
//
// `remap` and `warp_perspective` share all but the first.
#include "mapping.h"

// It needs `mapping`.
#include "band.h"

// Beyond FARTHEST the fraction is 0, clamped or not.
OW_KERNEL real positions_of(coordinate axis, int row, int left, real columns, int taps) {
  const float start = row_start(axis, row);
  if (taps < 4) return multiply_add(columns, splat(axis.per_column), splat(start));
  return ow_px_clamp(columns * axis.per_column + start, axis.limits.low, axis.limits.high);
}

static box source_of(const warp *w, box tile) {
  box source = taps_at(w, tile.top, tile.left);
  for (int corner = 1; corner < 4; corner++) {
    const box b =
        taps_at(w, corner / 2 ? tile.bottom : tile.top, corner % 2 ? tile.right : tile.left);
    source = (box){ow_min_i64(source.top, b.top), ow_min_i64(source.left, b.left),
                   ow_max_i64(source.bottom, b.bottom), ow_max_i64(source.right, b.right)};
  }
  return source;
}

static void compute_tile(warp *w, box tile) { warp_tile(w, tile, source_of(w, tile)); }

// How far a coordinate moves from one tile to the next, if that is within an image.
OW_KERNEL int64_t step_of(coordinate axis) {
  const float step = axis.per_column * TILE_WIDTH;
  return fabsf(step) < 65536 ? step : 0;
}

OW_KERNEL bool is_whole(float shift) { return shift == rintf(shift) && fabsf(shift) <= 65536; }

// A shift by whole pixels is a copy, unless floats are blended: there an infinity spreads even with
// a weight of 0. Nor is it for bicubic, whose reach is short.
OW_KERNEL bool is_whole_translation(mapping map, int taps) {
  const coordinate x = map.x, y = map.y;
  if (taps > (OW_FLOATING ? 1 : 2)) return false;
  return x.per_column == 1 && x.per_row == 0 && y.per_column == 0 && y.per_row == 1 &&
         is_whole(x.origin) && is_whole(y.origin);
}

// The contract lists the borders in the order of ow_border.
OW_KERNEL void kernel(ow_band band, ow_image x, ow_floats matrix, ow_ints size, int interpolation,
                      int border, ow_floats value, bool inverse, const ow_value *alpha,
                      ow_image out) {
  const int taps = taps_of(interpolation);
  warp w = warp_of(x, taps, border, value, ow_has_alpha(alpha), out);
  w.map = mapping_of(matrix.items, inverse, x.height, x.width, taps);
  w.slope = w.map.y.per_column;
  w.ahead = step_of(w.map.y) * x.pitch + step_of(w.map.x) * ow_pixel_bytes(x);
  if (!w.alpha && is_whole_translation(w.map, taps)) {
    ow_copy_window(ow_corner_at(out, band.begin, 0, 1), band.end - band.begin, out.width, x,
                   band.begin + (int)w.map.y.origin, w.map.x.origin, border, w.constant);
    return;
  }
  warp_band(&w, band, compute_tile);
}
