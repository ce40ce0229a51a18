// The two antialiasing passes.
//
// The horizontal pass transposes a strip of rows, so that a vector holds one channel of one column.
// Columns are then summed just as rows are, with no lane idle whatever the channels and the ratio.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_PASSES_H_
#define OPWRIGHT_IMAGE_RESAMPLE_PASSES_H_

#include "opwright/image/resample/dot_products.h"
#include "opwright/image/resample/strips.h"
#include "opwright/image/resample/weighted_sum.h"
#include "opwright/image/rows.h"

// The addresses of rows 0 to `count`, inclusive, when only the latest `kept` are needed.
static char **ring_of_rows(int64_t count, int64_t kept, int64_t bytes) {
  return (char **)ow_ring_at_pitch(count + 1, kept, ow_odd_pitch(bytes));
}

// The rows of `x`, and the last once more. Those shorter than a vector are copied, so that one can
// be loaded.
OW_KERNEL char **loadable_rows_of(ow_image x) {
  if (ow_row_bytes(x) >= OW_PX_BYTES)
    return (char **)ow_bordered_rows(x, 0, x.height + 1, OW_BORDER_REPLICATE);
  char **rows = ring_of_rows(x.height, x.height, OW_PX_BYTES);
  for (int64_t y = 0; y < x.height; y++) memcpy(rows[y], ow_image_row(x, y), ow_row_bytes(x));
  return rows;
}

OW_OUTLINE void sum_rows(char *to, int64_t bytes, char *const *rows, int64_t from,
                         const axis_weights *axis, int64_t y) {
  if (pays_to_sweep(bytes, axis, y)) weighted_sum_in_sweeps(to, bytes, rows, from, axis, y);
  else weighted_sum(to, bytes, rows, from, axis, y);
}

// Row `y` of the result. `rows` begins at its window.
static void vertical_pass(char *to, int64_t bytes, char *const *rows, const axis_weights *axis,
                          int64_t y) {
  const int64_t last = bytes - OW_PX_BYTES;
  if (last < 0) {
    ow_px whole;
    sum_rows((char *)&whole, OW_PX_BYTES, rows, 0, axis, y);
    memcpy(to, &whole, bytes);
    return;
  }
  sum_rows(to, bytes & -OW_PX_BYTES, rows, 0, axis, y);
  if (bytes % OW_PX_BYTES) sum_rows(to + last, OW_PX_BYTES, rows, last, axis, y);
}

typedef struct {
  const axis_weights *axis;
  int channels;
  int64_t width, new_width;
  int64_t chunk;   // the pixels that are transposed at a time: whole tiles, up to a cache line
  char **columns;  // of the input
  staging *input, *output;
  const dot_plan *dots;  // if they can be used
} horizontal_plan;

OW_KERNEL horizontal_plan plan_horizontal(const axis_weights *axis, ow_image x, int64_t new_width) {
  const int64_t chunk = CACHE_LINE / OW_SEGMENT_BYTES / x.channels * TILE;
  char **columns =
      (char **)ow_ring_at_pitch(ow_round_up(x.width, TILE) + 1,
                                ow_round_up(axis->widest, chunk) + chunk, x.channels * OW_PX_BYTES);
  const dot_plan *dots =
      HAS_DOT_PRODUCTS && x.channels > 1 ? plan_dot_products(axis, x, new_width) : NULL;
  return (horizontal_plan){axis,    x.channels,    x.width,       new_width, chunk,
                           columns, new_staging(), new_staging(), dots};
}

// A strip costs the same however few rows it has, and must first copy rows that collide, which
// weighs most in a reduction. The limits are where the two ways were measured to be level.
OW_KERNEL bool prefers_dot_products(char *const *from, int64_t count, horizontal_plan h) {
  if (!HAS_DOT_PRODUCTS || !h.dots) return false;
  if (count <= (h.channels == 4 ? STRIP * 3 / 4 : STRIP * 5 / 8)) return true;
  return rows_collide(from) && h.width >= (h.channels == 4 ? 2 : 4) * h.new_width;
}

// Resizes the first STRIP of `count` rows, or all if there are fewer.
static void horizontal_pass(char *const *to, char *const *from, int64_t count, horizontal_plan h) {
  if (prefers_dot_products(from, count, h))
    return dot_rows(to, from, ow_min_i64(count, STRIP), h.dots);
  // Spare lanes do the last row again.
  char *sources[STRIP], *results[STRIP];
  for (int k = 0; k < STRIP; k++) {
    sources[k] = from[ow_min_i64(k, count - 1)];
    results[k] = to[ow_min_i64(k, count - 1)];
  }
  const axis_weights axis = *h.axis;
  const int64_t size = h.channels * sizeof(ow_t), line = h.channels * OW_PX_BYTES;
  for (int64_t left = 0, read = 0; left < h.new_width; left += h.chunk) {
    const int64_t right = ow_min_i64(left + h.chunk, h.new_width);
    ow_px resized[CACHE_LINE / sizeof(ow_t)];
    char *result = (char *)resized;
    for (int64_t i = left; i < right; i++, result += line) {
      const window w = axis.windows[i];
      for (; __builtin_expect(read < w.first + w.count, false); read += h.chunk) {
        read_columns((ow_px *)h.columns[read], sources, read * size, h.chunk * size, h.width * size,
                     h.input);
      }
      weighted_sum(result, line, h.columns + w.first, 0, &axis, i);
    }
    write_columns(results, resized, left * size, (right - left) * size, h.output);
  }
}

#endif
