// Warping by positions that follow no rule. Those of a tile are first written to a table, where
// warp_affine's tiles look them up.
//
// The including file first defines the type `field`, which gives the positions, and `positions_in`.
#ifndef OPS_REMAP_TABLE_H_
#define OPS_REMAP_TABLE_H_

#include "ops/warp_affine/taps.h"

// One coordinate of the source, for each pixel of the tile whose corner is (`top`, `left`).
typedef struct {
  float *table;
  int top, left;
  reach limits;
} coordinate;

typedef struct {
  coordinate x, y;
  const field *from;
  struct strays *strays;
} mapping;

// It needs `mapping`.
#include "ops/warp_affine/band.h"

enum { TABLE_ENTRIES = TILE_HEIGHT * TILE_WIDTH };

// The pixels of a tile that are put off, since their taps are not all within the source.
typedef struct strays {
  float x[TABLE_ENTRIES], y[TABLE_ENTRIES];
  int16_t places[TABLE_ENTRIES];  // in the tile's table
  ow_t results[4 * TILE_WIDTH];
} strays;

enum { TABLE_SCRATCH = WARP_SCRATCH + 2 * TABLE_ENTRIES * sizeof(float) + sizeof(strays) };

OW_KERNEL float *entry_of(coordinate axis, int row, int column) {
  return axis.table + (row - axis.top) * TILE_WIDTH + (column - axis.left);
}

OW_KERNEL float position_of(coordinate axis, float row, float column, int taps) {
  return *entry_of(axis, row, column);
}

OW_KERNEL real positions_of(coordinate axis, int row, int left, real columns, int taps) {
  return (real)ow_px_load(entry_of(axis, row, left));
}

// Of one coordinate, lane by lane: the highest position, and the negative of the lowest.
typedef struct {
  ow_vf32 high, negated_low;
} extremes;

OW_KERNEL extremes no_extremes(void) {
  return (extremes){ow_splat_f32(-FARTHEST), ow_splat_f32(-FARTHEST)};
}

OW_KERNEL void include(extremes *e, ow_vf32 at) {
  e->high = ow_greater_f32(e->high, at), e->negated_low = ow_greater_f32(e->negated_low, -at);
}

OW_KERNEL float highest(ow_vf32 v) {
  ow_vi32 lanes;
  OW_UNROLLED(k, OW_LANES_F32) lanes[k] = k;
  OW_UNROLLED(k, __builtin_ctz(OW_LANES_F32))
  v = ow_greater_f32(v, __builtin_shuffle(v, lanes ^ 1 << k));
  return v[0];
}

OW_KERNEL box box_of(extremes x, extremes y, int taps) {
  return (box){first_tap(-highest(y.negated_low), taps), first_tap(-highest(x.negated_low), taps),
               first_tap(highest(y.high), taps) + taps - 1,
               first_tap(highest(x.high), taps) + taps - 1};
}

// The lanes from `count` on repeat the one before them.
OW_KERNEL ow_vf32 padded(ow_vf32 v, int count) {
  ow_vi32 lanes;
  OW_UNROLLED(k, OW_LANES_F32) lanes[k] = k;
  return count < OW_LANES_F32 ? ow_select(lanes < count, v, ow_splat_f32(v[count - 1])) : v;
}

static box source_of(const warp *w, box tile) {
  const mapping map = w->map;
  extremes x = no_extremes(), y = x;
  for (int row = tile.top; row <= tile.bottom; row++) {
    for (int column = tile.left; column <= tile.right; column += OW_LANES_F32) {
      const int count = ow_min_i64(OW_LANES_F32, tile.right + 1 - column);
      include(&x, padded(ow_load_f32(entry_of(map.x, row, column), count), count));
      include(&y, padded(ow_load_f32(entry_of(map.y, row, column), count), count));
    }
  }
  return box_of(x, y, w->taps);
}

// Clamps positions as within_reach does, and enters them.
OW_KERNEL void enter(float *to, extremes *e, ow_vf32 at, reach limits) {
  const ow_vf32 raised = ow_greater_f32(at, ow_splat_f32(limits.low));
  const ow_vf32 clamped = -ow_greater_f32(-raised, ow_splat_f32(-limits.high));
  ow_store_f32(to, OW_LANES_F32, clamped);
  include(e, clamped);
}

// Fills the table, and returns source_of the tile.
static box tabulate(warp *w, box tile) {
  w->map.x.top = w->map.y.top = tile.top, w->map.x.left = w->map.y.left = tile.left;
  const mapping map = w->map;
  const field from = *map.from;
  const int width = width_of(tile);
  extremes across = no_extremes(), down = across;
  for (int row = tile.top; row <= tile.bottom; row++) {
    float *xs = entry_of(map.x, row, tile.left), *ys = entry_of(map.y, row, tile.left);
    for (int k = 0; k < width; k += OW_LANES_F32) {
      ow_vf32 x, y;
      if (k + OW_LANES_F32 <= width) {
        positions_in(&from, row, tile.left + k, OW_LANES_F32, &x, &y);
      } else {
        positions_in(&from, row, tile.left + k, width - k, &x, &y);
        x = padded(x, width - k), y = padded(y, width - k);
      }
      enter(xs + k, &across, x, map.x.limits), enter(ys + k, &down, y, map.y.limits);
    }
  }

  // The next tile is likely to go on as this one's first row does.
  const box first = taps_at(w, tile.top, tile.left), last = taps_at(w, tile.top, tile.right);
  const int64_t rows = (int64_t)last.top - first.top, columns = (int64_t)last.left - first.left;
  w->slope = (float)rows / width;
  w->ahead = rows * w->x.pitch + columns * ow_pixel_bytes(w->x);
  return box_of(across, down, w->taps);
}

// Moves the positions that are not from `low` to (`right`, `bottom`) out of the table, and puts
// `low` in their places. Returns their count.
static int take_strays(mapping map, box tile, float low, float right, float bottom) {
  int count = 0;
  for (int row = 0; row < height_of(tile); row++) {
    for (int column = 0; column < width_of(tile); column += OW_LANES_F32) {
      const int first = row * TILE_WIDTH + column;
      const ow_vf32 x = ow_load_f32(map.x.table + first, OW_LANES_F32);
      const ow_vf32 y = ow_load_f32(map.y.table + first, OW_LANES_F32);
      const ow_vi32 is_stray = (x < low) | (x > right) | (y < low) | (y > bottom);
      if (!ow_any(is_stray)) continue;
      for (int k = 0; k < ow_min_i64(OW_LANES_F32, width_of(tile) - column); k++) {
        map.strays->x[count] = x[k], map.strays->y[count] = y[k];
        map.strays->places[count] = first + k;
        count -= is_stray[k];
      }
      ow_store_f32(map.x.table + first, OW_LANES_F32, ow_select(is_stray, ow_splat_f32(low), x));
      ow_store_f32(map.y.table + first, OW_LANES_F32, ow_select(is_stray, ow_splat_f32(low), y));
    }
  }
  return count;
}

// They are computed as tiles of one row, and then copied to their places.
static void compute_strays(const warp *w, box tile, int count) {
  strays *s = w->map.strays;
  for (int k = count; k % LANES; k++) s->x[k] = s->x[k - 1], s->y[k] = s->y[k - 1];
  warp aside = *w;
  aside.map = (mapping){{s->x}, {s->y}};
  aside.out.data = s->results, aside.out.pitch = 0;
  const int size = ow_pixel_bytes(w->x);
  for (int row = 0; row * TILE_WIDTH < count; row++) {
    const box line = {row, 0, row, ow_min_i64(TILE_WIDTH, count - row * TILE_WIDTH) - 1};
    warp_tile(&aside, line, source_of(&aside, line));
    for (int k = 0; k <= line.right; k++) {
      const int place = s->places[row * TILE_WIDTH + k];
      const ow_corner to =
          ow_corner_at(w->out, tile.top + place / TILE_WIDTH, tile.left + place % TILE_WIDTH, 1);
      ow_copy_few(to.data, (const char *)s->results + k * size, size);
    }
  }
}

// Scattered positions make a box that is too large to copy, and a few of them put it across an
// edge. The others are then still read in place.
static void compute_tile(warp *w, box tile) {
  const box source = tabulate(w, tile), image = {0, 0, w->x.height - 1, w->x.width - 1 - OVERREAD};
  const int low = w->taps == 4, right = image.right - w->taps / 2,
            bottom = image.bottom - w->taps / 2;
  const bool is_plain =
      fits_stage(w, tile, source) || is_constant(w, source) || is_within(w->x, source);
  if (is_plain || w->alpha || right < low || bottom < low || !is_within(w->x, image)) {
    return warp_tile(w, tile, source);
  }
  const int count = take_strays(w->map, tile, low, right, bottom);
  sample_tile(w, tile, ow_corner_at(w->x, 0, 0, 1), &image);
  compute_strays(w, tile, count);
}

OW_KERNEL void warp_by_table(warp w, ow_band band, const field *from) {
  w.map = (mapping){{ow_scratch(float, TABLE_ENTRIES), .limits = reach_of(w.x.width, w.taps)},
                    {ow_scratch(float, TABLE_ENTRIES), .limits = reach_of(w.x.height, w.taps)},
                    from,
                    ow_scratch(strays, 1)};
  warp_band(&w, band, compute_tile);
}

#endif
