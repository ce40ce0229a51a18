// The two antialiasing passes.
//
// The horizontal pass transposes a strip of rows, so that a vector holds one channel of one column.
// Columns are then blended just as rows are, with no lane idle whatever the channels and the ratio.
#ifndef OPS_RESIZE_PASSES_H_
#define OPS_RESIZE_PASSES_H_

#include "blend.h"
#include "rows.h"

// A strip is transposed in tiles of STRIP rows by TILE pixels.
enum {
  STRIP = OW_PX_BYTES / sizeof(ow_t),
  TILE = OW_SEGMENT_BYTES / sizeof(ow_t),
  MOST_CHANNELS = 4
};

// Where lines [0, count) are kept when only the latest `kept` are needed, and one line more.
static char **ring_of_lines(int64_t count, int64_t kept, int64_t bytes) {
  kept = ow_min_i64(kept, count + 1);
  char *memory = ow_scratch(char, kept *bytes), **lines = ow_scratch(char *, count + 1);
  for (int64_t k = 0; k <= count; k++) lines[k] = k < kept ? memory + k * bytes : lines[k - kept];
  return lines;
}

// Rows are padded to whole vectors.
OW_KERNEL char **ring_of_rows(int64_t count, int64_t kept, int64_t bytes) {
  return ring_of_lines(count, kept, round_up(bytes, OW_PX_BYTES));
}

// The rows of a band of `image`, and the last once more.
static char **rows_of(ow_image image, int64_t begin, int64_t end) {
  char **rows = ow_scratch(char *, end - begin + 1);
  for (int64_t y = begin; y <= end; y++)
    rows[y - begin] = ow_image_row(image, ow_min_i64(y, end - 1));
  return rows;
}

// As `rows_of`, but rows that are shorter than a vector are copied, so that one can be loaded.
OW_KERNEL char **loadable_rows_of(ow_image image, int64_t begin, int64_t end) {
  if (row_bytes(image) >= OW_PX_BYTES) return rows_of(image, begin, end);
  char **rows = ring_of_rows(end - begin, end - begin, OW_PX_BYTES);
  for (int64_t y = begin; y < end; y++)
    memcpy(rows[y - begin], ow_image_row(image, y), row_bytes(image));
  return rows;
}

// Row `y` of the result. `rows` begins at its window.
static void vertical_pass(char *to, int64_t bytes, char *const *rows, const axis_weights *axis,
                          int64_t y) {
  ow_px whole;
  const bool is_short = bytes < OW_PX_BYTES;
  blend(is_short ? (char *)&whole : to, ow_max_i64(bytes, OW_PX_BYTES), rows, axis, y);
  if (is_short) memcpy(to, &whole, bytes);
}

typedef struct {
  const axis_weights *axis;
  int channels;
  int64_t width, new_width;
  char **columns;  // of the strip in hand
} horizontal;

OW_KERNEL horizontal horizontal_for(const axis_weights *axis, ow_image x, ow_image out) {
  char **columns = ring_of_lines(round_up(x.width, TILE), round_up(axis->widest, TILE) + TILE,
                                 x.channels * OW_PX_BYTES);
  return (horizontal){axis, x.channels, x.width, out.width, columns};
}

// A tile that the end of the rows cuts short passes through one of these.
typedef struct {
  char *rows[STRIP];
  char bytes[STRIP][MOST_CHANNELS * OW_SEGMENT_BYTES];
} spare_tile;

static void read_tile(ow_px *restrict columns, char *const *rows, int64_t left, int64_t pixels,
                      int channels) {
  int64_t at = left * channels * sizeof(ow_t);
  spare_tile spare;
  if (pixels < TILE) {
    memset(spare.bytes, 0, sizeof spare.bytes);
    for (int k = 0; k < STRIP; k++)
      spare.rows[k] = memcpy(spare.bytes[k], rows[k] + at, pixels * channels * sizeof(ow_t));
    rows = spare.rows, at = 0;
  }
  for (int c = 0; c < channels; c++, at += OW_SEGMENT_BYTES) {
    ow_px v[TILE];
#pragma GCC unroll 16
    for (int k = 0; k < TILE; k++) v[k] = ow_px_load_rows(rows + k, TILE, at);
    ow_px_transpose(v, sizeof(ow_t));
#pragma GCC unroll 16
    for (int k = 0; k < TILE; k++) columns[c * TILE + k] = v[k];
  }
}

static void write_tile(char *const *rows, const ow_px *columns, int64_t left, int64_t pixels,
                       int channels) {
  const int64_t start = left * channels * sizeof(ow_t);
  spare_tile spare;
  const bool is_cut = pixels < TILE;
  for (int k = 0; is_cut && k < STRIP; k++) spare.rows[k] = spare.bytes[k];
  char *const *to = is_cut ? spare.rows : rows;
  int64_t at = is_cut ? 0 : start;
  for (int c = 0; c < channels; c++, at += OW_SEGMENT_BYTES) {
    ow_px v[TILE];
#pragma GCC unroll 16
    for (int k = 0; k < TILE; k++) v[k] = columns[c * TILE + k];
    ow_px_transpose(v, sizeof(ow_t));
#pragma GCC unroll 16
    for (int k = 0; k < TILE; k++) ow_px_store_rows(to + k, TILE, at, v[k]);
  }
  for (int k = 0; is_cut && k < STRIP; k++)
    memcpy(rows[k] + start, spare.bytes[k], pixels * channels * sizeof(ow_t));
}

// Resizes `count` rows, at most STRIP.
static void horizontal_pass(char *const *to, char *const *from, int64_t count, horizontal h) {
  // Spare lanes do the last row again.
  char *sources[STRIP], *results[STRIP];
  for (int k = 0; k < STRIP; k++) {
    sources[k] = from[ow_min_i64(k, count - 1)];
    results[k] = to[ow_min_i64(k, count - 1)];
  }
  const axis_weights axis = *h.axis;
  ow_px tile[TILE * MOST_CHANNELS];
  int64_t read = 0;
  for (int64_t left = 0; left < h.new_width; left += TILE) {
    const int64_t pixels = ow_min_i64(h.new_width - left, TILE);
    for (int k = 0; k < pixels; k++) {
      const window w = axis.windows[left + k];
      for (; read < w.first + w.count; read += TILE) {
        read_tile((ow_px *)h.columns[read], sources, read, h.width - read, h.channels);
      }
      blend((char *)(tile + k * h.channels), h.channels * OW_PX_BYTES, h.columns + w.first, &axis,
            left + k);
    }
    write_tile(results, tile, left, pixels, h.channels);
  }
}

#endif
