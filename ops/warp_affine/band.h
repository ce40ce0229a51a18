// A band of the result, tile by tile, each in the fastest way that its source allows.
#ifndef OPS_WARP_AFFINE_BAND_H_
#define OPS_WARP_AFFINE_BAND_H_

#include <stdlib.h>

#include "tile.h"

// A box is copied if it has at most this many bytes for each pixel of its tile.
enum { STAGED_BYTES = 64 };

// The box of all the taps of a tile, or of a part of one. The including file defines it.
static box source_of(const warp *w, box tile);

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
  return fabsf(w->slope) * TILE_WIDTH > 12 * sets;
}

OW_KERNEL int64_t staged_pitch(const warp *w, box source) {
  return (width_of(source) + OVERREAD) * ow_pixel_bytes(w->x);
}

OW_KERNEL bool fits_stage(const warp *w, box tile, box source) {
  const int64_t room = STAGED_BYTES * height_of(tile) * width_of(tile);
  return is_near(source) && height_of(source) <= room / staged_pitch(w, source);
}

static void warp_tile(const warp *w, box tile, box source) {
  const int size = ow_pixel_bytes(w->x), height = height_of(tile), width = width_of(tile);
  const int64_t pitch = staged_pitch(w, source);
  const bool can_stage = fits_stage(w, tile, source);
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
    warp_tile(w, first, source_of(w, first));
    warp_tile(w, second, source_of(w, second));
  } else {
    sample_tile(w, tile, (ow_corner){w->stage, STRIP_PIXELS * w->taps * size}, NULL);
    restore_constant(w, tile);
  }
}

// All but `map`, `slope` and `ahead`.
OW_KERNEL warp warp_of(ow_image x, int taps, ow_border border, ow_floats value, bool alpha,
                       ow_image out) {
  warp w = {x, out, .taps = taps, .border = border, .alpha = alpha && taps > 1};
  w.stage = ow_scratch(char, STAGED_BYTES * TILE_HEIGHT * TILE_WIDTH);
  w.spare = ow_scratch(char, sizeof w.constant *STRIP_PIXELS);
  ow_constant_pixel(w.constant, value, x);
  if (w.alpha) ow_premultiply(w.outside, w.constant, 1, x.channels);
  else memcpy(w.outside, w.constant, sizeof w.outside);
  return w;
}

// The scratch memory that it takes.
enum { WARP_SCRATCH = STAGED_BYTES * TILE_HEIGHT * TILE_WIDTH + 4 * sizeof(float) * STRIP_PIXELS };

OW_KERNEL void warp_band(warp *w, ow_band band, void (*compute)(warp *w, box tile)) {
  const ow_image out = w->out;
  for (int top = band.begin; top < band.end; top += TILE_HEIGHT) {
    const int bottom = ow_min_i64(top + TILE_HEIGHT, band.end) - 1;
    for (int left = 0; left < out.width; left += TILE_WIDTH) {
      compute(w, (box){top, left, bottom, ow_min_i64(left + TILE_WIDTH, out.width) - 1});
    }
    for (int y = top; w->alpha && y <= bottom; y++) {
      ow_unpremultiply(ow_image_row(out, y), out.width, out.channels);
    }
  }
}

#endif
