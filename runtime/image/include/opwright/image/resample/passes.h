// The two antialiasing passes.
//
// The horizontal pass transposes a strip of rows, so that a vector holds one channel of one column.
// Columns are then blended just as rows are, with no lane idle whatever the channels and the ratio.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_PASSES_H_
#define OPWRIGHT_IMAGE_RESAMPLE_PASSES_H_

#include "opwright/image/resample/blend.h"
#include "opwright/image/resample/dots.h"
#include "opwright/image/resample/strips.h"
#include "opwright/image/rows.h"

// The addresses of lines 0 to `count`, inclusive, when only the latest `kept` are needed.
static char **ring_of_lines(int64_t count, int64_t kept, int64_t bytes) {
  kept = ow_min_i64(kept, count + 1);
  const int64_t total = kept * bytes;
  char *memory = ow_scratch(char, total), **lines = ow_scratch(char *, count + 1);
  for (int64_t k = 0; k <= count; k++) lines[k] = k < kept ? memory + k * bytes : lines[k - kept];
  return lines;
}

// Rows are padded to an odd number of cache lines, which spreads them over the cache's sets.
OW_KERNEL char **ring_of_rows(int64_t count, int64_t kept, int64_t bytes) {
  return ring_of_lines(count, kept, ow_round_up(bytes, CACHE_LINE) | CACHE_LINE);
}

// The rows of a band of `image`, and the last once more.
static char **rows_of(ow_image image, int64_t begin, int64_t end) {
  char **rows = ow_scratch(char *, end - begin + 1);
  for (int64_t y = begin; y <= end; y++) {
    rows[y - begin] = ow_image_row(image, ow_min_i64(y, end - 1));
  }
  return rows;
}

// As `rows_of`, but rows that are shorter than a vector are copied, so that one can be loaded.
OW_KERNEL char **loadable_rows_of(ow_image image, int64_t begin, int64_t end) {
  if (ow_row_bytes(image) >= OW_PX_BYTES) return rows_of(image, begin, end);
  char **rows = ring_of_rows(end - begin, end - begin, OW_PX_BYTES);
  for (int64_t y = begin; y < end; y++) {
    memcpy(rows[y - begin], ow_image_row(image, y), ow_row_bytes(image));
  }
  return rows;
}

static __attribute__((noinline)) void blend_rows(char *to, int64_t bytes, char *const *rows,
                                                 int64_t from, const axis_weights *axis,
                                                 int64_t y) {
  if (pays_to_sweep(bytes, axis, y)) blend_in_sweeps(to, bytes, rows, from, axis, y);
  else blend(to, bytes, rows, from, axis, y);
}

// Row `y` of the result. `rows` begins at its window.
static void vertical_pass(char *to, int64_t bytes, char *const *rows, const axis_weights *axis,
                          int64_t y) {
  const int64_t last = bytes - OW_PX_BYTES;
  if (last < 0) {
    ow_px whole;
    blend_rows((char *)&whole, OW_PX_BYTES, rows, 0, axis, y);
    memcpy(to, &whole, bytes);
    return;
  }
  blend_rows(to, bytes & -OW_PX_BYTES, rows, 0, axis, y);
  if (bytes % OW_PX_BYTES) blend_rows(to + last, OW_PX_BYTES, rows, last, axis, y);
}

typedef struct {
  const axis_weights *axis;
  int channels;
  int64_t width, new_width;
  int64_t chunk;   // the pixels that are transposed at a time: whole tiles, up to a cache line
  char **columns;  // of the input
  stage *input, *output;
  const dots *dots;  // if they can be used
} horizontal;

OW_KERNEL horizontal horizontal_for(const axis_weights *axis, ow_image x, int64_t new_width) {
  const int64_t chunk = CACHE_LINE / OW_SEGMENT_BYTES / x.channels * TILE;
  char **columns =
      ring_of_lines(ow_round_up(x.width, TILE), ow_round_up(axis->widest, chunk) + chunk,
                    x.channels * OW_PX_BYTES);
  const dots *dots = can_dot(x) ? plan_dots(axis, x, new_width) : NULL;
  return (horizontal){axis,    x.channels,  x.width,     new_width, chunk,
                      columns, new_stage(), new_stage(), dots};
}

// A strip costs the same however few rows it has, and must first copy rows that collide, which
// weighs most in a reduction. The limits are where the two ways were measured to be level.
OW_KERNEL bool pays_to_dot(char *const *from, int64_t count, horizontal h) {
  if (!FIXED_POINT || !h.dots) return false;
  if (count <= (h.channels == 4 ? STRIP * 3 / 4 : STRIP * 5 / 8)) return true;
  return rows_collide(from) && h.width >= (h.channels == 4 ? 2 : 4) * h.new_width;
}

// Resizes the first STRIP of `count` rows, or all if there are fewer.
static void horizontal_pass(char *const *to, char *const *from, int64_t count, horizontal h) {
  if (pays_to_dot(from, count, h)) return dot_rows(to, from, ow_min_i64(count, STRIP), h.dots);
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
    ow_px blended[CACHE_LINE / sizeof(ow_t)];
    char *result = (char *)blended;
    for (int64_t i = left; i < right; i++, result += line) {
      const window w = axis.windows[i];
      for (; __builtin_expect(read < w.first + w.count, false); read += h.chunk) {
        read_columns((ow_px *)h.columns[read], sources, read * size, h.chunk * size, h.width * size,
                     h.input);
      }
      blend(result, line, h.columns + w.first, 0, &axis, i);
    }
    write_columns(results, blended, left * size, (right - left) * size, h.output);
  }
}

#endif
