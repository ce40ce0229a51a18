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
#include <stdlib.h>

#include "tile.h"

// A box is copied if it has at most this many bytes for each pixel of its tile.
enum { STAGED_BYTES = 64 };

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

// Whether a sampler can read `source` where it lies, with offsets of 32 bits.
OW_KERNEL bool is_within(ow_image x, box source) {
  return source.top >= 0 && source.bottom < x.height && source.left >= 0 &&
         source.right + OVERREAD < x.width &&
         (source.bottom - source.top) * llabs(x.pitch) + ow_row_bytes(x) <= INT32_MAX;
}

// Whether no position was clamped for being too far.
OW_KERNEL bool is_near(box source) {
  return ow_min_i64(source.top, source.left) > -FARTHEST &&
         ow_max_i64(source.bottom, source.right) < FARTHEST;
}

// Rows that are a large power of two apart fall in few sets of the first-level cache. If a row of a
// tile crosses many more of them than those sets have ways, a copy of the box is faster to read.
OW_KERNEL bool has_cache_conflicts(const warp *w) {
  const int sets = 4096 >> __builtin_ctzll(w->x.pitch | 4096);
  return fabsf(w->map.y.per_column) * TILE_WIDTH > 12 * sets;
}

static void warp_tile(const warp *w, box tile) {
  const box source = source_of(w, tile);
  const int size = ow_pixel_bytes(w->x), height = height_of(tile), width = width_of(tile);
  const int64_t pitch = (width_of(source) + OVERREAD) * size;
  const bool can_stage =
      is_near(source) && height_of(source) <= STAGED_BYTES * height * width / pitch;
  if (is_constant(w, source)) {
    ow_fill_rectangle(ow_corner_at(w->out, tile.top, tile.left, 1), (ow_corner){(char *)w->outside},
                      height, width * size, size);
  } else if (!w->alpha && is_within(w->x, source) && !(can_stage && has_cache_conflicts(w))) {
    sample_tile(w, tile, ow_corner_at(w->x, source.top, source.left, 1), &source);
  } else if (can_stage) {
    const ow_corner stage = {w->stage, pitch};
    ow_copy_window(stage, height_of(source), width_of(source), w->x, source.top, source.left,
                   w->border, w->constant);
    for (int64_t y = 0; w->alpha && y < height_of(source); y++) {
      ow_premultiply(w->stage + y * pitch, w->stage + y * pitch, width_of(source), w->x.channels);
    }
    sample_tile(w, tile, stage, &source);
    restore_constant(w, tile);
  } else if (width > LANES || height > LANES) {
    box first = tile, second = tile;
    if (height >= width) second.top += height / 2, first.bottom = second.top - 1;
    else second.left += ow_round_up(width / 2, LANES), first.right = second.left - 1;
    warp_tile(w, first);
    warp_tile(w, second);
  } else {
    sample_tile(w, tile, (ow_corner){w->stage, STRIP_PIXELS * w->taps * size}, NULL);
    restore_constant(w, tile);
  }
}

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
  warp w = {x,
            out,
            mapping_of(matrix.items, inverse, x.height, x.width, taps),
            taps,
            border,
            ow_has_alpha(alpha) && taps > 1,
            .stage = ow_scratch(char, STAGED_BYTES * TILE_HEIGHT * TILE_WIDTH),
            .spare = ow_scratch(char, sizeof w.constant *STRIP_PIXELS)};
  w.ahead = step_of(w.map.y) * x.pitch + step_of(w.map.x) * ow_pixel_bytes(x);
  ow_constant_pixel(w.constant, value, x);
  if (w.alpha) ow_premultiply(w.outside, w.constant, 1, x.channels);
  else memcpy(w.outside, w.constant, sizeof w.outside);
  if (!w.alpha && is_whole_translation(w.map, taps)) {
    ow_copy_window(ow_corner_at(out, band.begin, 0, 1), band.end - band.begin, out.width, x,
                   band.begin + (int)w.map.y.origin, w.map.x.origin, border, w.constant);
    return;
  }
  for (int top = band.begin; top < band.end; top += TILE_HEIGHT) {
    const int bottom = ow_min_i64(top + TILE_HEIGHT, band.end) - 1;
    for (int left = 0; left < out.width; left += TILE_WIDTH) {
      warp_tile(&w, (box){top, left, bottom, ow_min_i64(left + TILE_WIDTH, out.width) - 1});
    }
    for (int y = top; w.alpha && y <= bottom; y++) {
      ow_unpremultiply(ow_image_row(out, y), out.width, out.channels);
    }
  }
}
