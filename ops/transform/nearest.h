// The three routes of an affine "nearest". A row of the result follows a line, so it is some fill,
// one span of the source's pixels, and some more fill.
#ifndef OPS_TRANSFORM_NEAREST_H_
#define OPS_TRANSFORM_NEAREST_H_

#include <stdlib.h>

#include "canvas.h"

// At any angle, the source of a tile stays in the cache from one of its rows to the next.
enum { TILE_WIDTH = 256, TILE_HEIGHT = 32 };

// The columns from `begin` to before `end`.
typedef struct {
  int begin, end;
} span;

// The pixel in `lane` of each vector prefetches so many `bytes` beyond its source.
typedef struct {
  int64_t bytes;
  int lane;
} lookahead;

// A row of `width` pixels of the fill.
OW_KERNEL const char *blank_row(const canvas *c, int width) {
  const int size = c->x.channels;
  const ow_corner row = {ow_scratch(char, width *size)};
  ow_fill_rectangle(row, (ow_corner){(char *)c->fill}, 1, width * size, size);
  return row.data;
}

OW_KERNEL void fill_around(char *to, const char *blank, span inside, int width, int size) {
  if (inside.begin) memcpy(to, blank, inside.begin * size);
  if (inside.end < width) memcpy(to + inside.end * size, blank, (width - inside.end) * size);
}

// The pixels beyond its own that a word reaches into.
OW_KERNEL int overread(int size) { return 3 / size; }

// Pixel k comes from from + offsets[k]. The `padded` ones have a whole word of the source there.
OW_KERNEL void move_pixels(char *to, const char *from, const int32_t *offsets, span inside,
                           span padded, lookahead ahead, int size) {
  const int64_t end = padded.end - padded.begin < OW_PIXEL_LANES ? 0 : padded.end;
  int64_t k = inside.begin;
  if (end) {
    for (; k < padded.begin; k++) memcpy(to + k * size, from + offsets[k], size);
    // The last vector overlaps the one before it.
    const int64_t last = end - OW_PIXEL_LANES;
    for (; k < last; k += OW_PIXEL_LANES) {
      __builtin_prefetch(from + ahead.bytes + offsets[k + ahead.lane]);
      store_words(to + k * size, ow_gather_word(from, offsets + k), size);
    }
    store_words(to + last * size, ow_gather_word(from, offsets + last), size);
    k = end;
  }
  for (; k < inside.end; k++) memcpy(to + k * size, from + offsets[k], size);
}

OW_OUTLINE void move_span(char *to, const char *from, const int32_t *offsets, span inside,
                          span padded, lookahead ahead, int channels) {
  WITH_CHANNELS(channels, move_pixels, to, from, offsets, inside, padded, ahead);
}

// Extends a span to the later column `k`.
OW_KERNEL span including(span s, int k) { return (span){s.end ? s.begin : k, k + 1}; }

static void scale(const canvas *c) {
  const int size = c->x.channels, width = c->out.width;
  const coordinate across = c->map.x, down = c->map.y;
  int32_t *offsets = ow_scratch(int32_t, width);
  span inside = {0}, padded = {0};
  bool is_copy = true;
  double x = after_steps(sum_at_row(across, 0), across.per_column, c->map.left);
  for (int k = 0; k < width; k++, x += across.per_column) {
    const int column = pixel_at(x, c->x.width);
    if (column < 0) continue;
    offsets[k] = column * size;
    is_copy &= !inside.end || offsets[k] == offsets[k - 1] + size;
    inside = including(inside, k);
    if (column + overread(size) < c->x.width) padded = including(padded, k);
  }

  const char *blank = blank_row(c, width);
  double y = sum_at_row(down, c->map.top + c->band.begin);
  for (int64_t k = c->band.begin; k < c->band.end; k++, y += down.per_row) {
    char *to = ow_image_row(c->out, k);
    const int row = inside.end ? pixel_at(y, c->x.height) : -1;
    fill_around(to, blank, row < 0 ? (span){0} : inside, width, size);
    if (row < 0) continue;
    const char *from = ow_image_row(c->x, row);
    if (!is_copy) move_span(to, from, offsets, inside, padded, (lookahead){0}, size);
    else
      memcpy(to + inside.begin * size, from + offsets[inside.begin],
             (inside.end - inside.begin) * size);
  }
}

// The part of `s` in which 0 <= start + k * step < limit.
OW_KERNEL span narrowed(span s, int64_t start, int64_t step, int64_t limit) {
  if (step < 0) start = limit - 1 - start, step = -step;
  const int64_t first = start + s.begin * step, last = start + (s.end - 1) * step;
  if (last < 0 || first >= limit || s.begin == s.end) return (span){s.begin, s.begin};
  return (span){first < 0 ? ow_ceil_div(-start, step) : s.begin,
                last >= limit ? ow_ceil_div(limit - start, step) : s.end};
}

// As a horizontal shear does: each row of the result is a copy of part of one.
OW_KERNEL bool keeps_rows(fixed x, fixed y) {
  return x.per_column == 1 << FRACTION_BITS && !y.per_column;
}

// `width` pixels, of which the first is at (`at_x`, `at_y`) in fixed point.
OW_KERNEL void follow_line(const canvas *c, char *to, const char *blank, int width, fixed x,
                           fixed y, int64_t at_x, int64_t at_y, lookahead ahead) {
  const int size = c->x.channels;
  const int64_t one = 1 << FRACTION_BITS;
  span inside = narrowed((span){0, width}, at_x, x.per_column, x.limit);
  inside = narrowed(inside, at_y, y.per_column, y.limit);
  prefetch_result(c, to, width * size);
  fill_around(to, blank, inside, width, size);
  const int count = inside.end - inside.begin;
  if (!count) return;
  to += inside.begin * size;
  at_x += inside.begin * x.per_column, at_y += inside.begin * y.per_column;
  const char *row = ow_image_row(c->x, at_y >> FRACTION_BITS);
  if (keeps_rows(x, y)) {
    memcpy(to, row + (at_x >> FRACTION_BITS) * size, count * size);
    return;
  }

  // Offsets are from the first pixel's row. They fit an int32, and so may wrap around on the way.
  ow_vu32 offsets[TILE_WIDTH / OW_LANES_F32], lanes;
  OW_UNROLLED(k, OW_LANES_F32) lanes[k] = k;
  const uint32_t step_x = x.per_column, step_y = y.per_column, pitch = c->x.pitch;
  ow_vu32 xs = (uint32_t)at_x + lanes * step_x, ys = (uint32_t)(at_y % one) + lanes * step_y;
  for (int v = 0; v * OW_LANES_F32 < count; v++) {
    const ow_vu32 rows = (ow_vu32)((ow_vi32)ys >> FRACTION_BITS);
    offsets[v] = rows * pitch + (xs >> FRACTION_BITS) * (uint32_t)size;
    xs += OW_LANES_F32 * step_x, ys += OW_LANES_F32 * step_y;
  }
  const span all = {0, count};
  const span padded =
      narrowed(all, at_x, x.per_column, ow_max_i64(x.limit - overread(size) * one, 0));
  move_span(to, row, (const int32_t *)offsets, all, padded, ahead, size);
}

static void fixed_point(const canvas *c) {
  const fixed x = fixed_of(c->map.x, &c->map, c->x.width);
  const fixed y = fixed_of(c->map.y, &c->map, c->x.height);

  const int64_t rows_crossed =
      ow_min_i64((llabs(y.per_column) * TILE_WIDTH >> FRACTION_BITS) + 1, c->x.height);
  // A tile of one column has no offsets between rows, which might not fit an int32.
  const bool is_near = rows_crossed * llabs(c->x.pitch) < INT32_MAX / 2;
  const int tile_width = keeps_rows(x, y) ? c->out.width : is_near ? TILE_WIDTH : 1;
  const char *blank = blank_row(c, tile_width);
  const int64_t ahead = (ROWS_AHEAD * y.per_row >> FRACTION_BITS) * c->x.pitch +
                        (ROWS_AHEAD * x.per_row >> FRACTION_BITS) * c->x.channels;
  for (int64_t top = c->band.begin; top < c->band.end; top += TILE_HEIGHT) {
    for (int left = 0; left < c->out.width; left += tile_width) {
      const int width = ow_min_i64(tile_width, c->out.width - left);
      for (int64_t row = top; row < ow_min_i64(top + TILE_HEIGHT, c->band.end); row++) {
        follow_line(c, ow_corner_at(c->out, row, left, 1).data, blank, width, x, y,
                    x.origin + left * x.per_column + row * x.per_row,
                    y.origin + left * y.per_column + row * y.per_row,
                    (lookahead){ahead, row % OW_PIXEL_LANES});
      }
    }
  }
}

// It takes positions beyond 32,768, so it is rare.
static void running_sums(const canvas *c) {
  const int size = c->x.channels, top = c->map.top + c->band.begin;
  const coordinate across = c->map.x, down = c->map.y;
  double start_x = sum_at_row(across, top), start_y = sum_at_row(down, top);
  for (int64_t k = c->band.begin; k < c->band.end; k++) {
    char *to = ow_image_row(c->out, k);
    double x = after_steps(start_x, across.per_column, c->map.left);
    double y = after_steps(start_y, down.per_column, c->map.left);
    for (int j = 0; j < c->out.width; j++, x += across.per_column, y += down.per_column) {
      const int column = pixel_at(x, c->x.width), row = pixel_at(y, c->x.height);
      const char *from =
          row < 0 || column < 0 ? (const char *)c->fill : ow_corner_at(c->x, row, column, 1).data;
      ow_copy_few(to + j * size, from, size);
    }
    start_x += across.per_row, start_y += down.per_row;
  }
}

#endif
