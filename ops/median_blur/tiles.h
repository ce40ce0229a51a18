// Small windows, a vector of them at a time, in a few rows of keys that have their margins.
#ifndef OPS_MEDIAN_BLUR_TILES_H_
#define OPS_MEDIAN_BLUR_TILES_H_

#include "networks.h"
#include "opwright/image/stencil.h"

// A walk of 3 x 3 is short, as memory bounds it and few streams are fetched best. One of 5 x 5 has
// more to gain from the rows that it has sorted.
enum { SHORT_WALK = 4, LONG_WALK = 16 };

typedef struct {
  void *const *lines;  // from the top of the first row's window
  void *const *results;
  void *const *upcoming;  // the image's rows that the next tile adds, to fetch if they are copied
  int rows, channels;
  int64_t length;
} tile;

OW_KERNEL void load_row(keys *row, const ow_key *line, int64_t at, int64_t channels, int size) {
  UNROLLED for (int k = 0; k < size; k++) row[k] =
      ow_load_keys(line + at, (ow_index){k * channels, OW_LANES});
}

// An even number of rows, of the column at `i`.
OW_KERNEL void walk(void *const *lines, void *const *results, int height, ow_index i, int channels,
                    int size) {
  keys rows[6][5], pair[10], medians[2];
  UNROLLED for (int r = 0; r < size - 1; r++) load_row(rows[r], lines[r], i.offset, channels, size);
  start_walk(rows, pair, size);
#pragma GCC unroll 2
  for (int y = 0; y < height; y += 2) {
    UNROLLED for (int r = size - 1; r <= size; r++)
        load_row(rows[r], lines[y + r], i.offset, channels, size);
    step_walk(medians, rows, pair, size);
    UNROLLED for (int k = 0; k < 2; k++)
        ow_store_keys(results[y + k], i, (keys)ow_pixels_of(medians[k]));
  }
}

static void walk_threes(tile t) {
  void *lines[SHORT_WALK + 2], *results[SHORT_WALK];  // which no store can change
  UNROLLED for (int r = 0; r < SHORT_WALK + 2; r++) lines[r] = t.lines[r];
  UNROLLED for (int r = 0; r < SHORT_WALK; r++) results[r] = t.results[r];
  OW_COVER(i, t.length) {
    walk(lines, results, SHORT_WALK, i, t.channels, 3);
    UNROLLED for (int r = 0; r < SHORT_WALK * OW_FLOATING; r++)
        ow_row_prefetch(t.upcoming[r], i.offset * sizeof(ow_t));
  }
}

static void walk_fives(tile t) {
  OW_COVER(i, t.length) walk(t.lines, t.results, t.rows, i, t.channels, 5);
}

// Bytes only, less 128. The median is the highest value that at most half of the window is below,
// and each of its bits takes one count.
static void count_tile(tile t, int size) {
  enum { VECTORS = 4 };
  for (int y = 0; y < t.rows; y++) {
    for (int64_t at = 0; at < t.length; at += VECTORS * OW_LANES) {
      ow_vu8 medians[VECTORS] = {0};
      for (uint8_t bit = 128; bit; bit /= 2) {
        ow_vi8 trials[VECTORS];
        ow_vu8 below[VECTORS] = {0};
        UNROLLED for (int v = 0; v < VECTORS; v++) trials[v] = (ow_vi8)((medians[v] | bit) ^ 128);
        for (int r = 0; r < size; r++) {
          const char *from = (char *)t.lines[y + r] + at;
          for (int k = 0; k < size; k++, from += t.channels) {
            UNROLLED for (int v = 0; v < VECTORS; v++) below[v] -=
                (ow_vu8)((ow_vi8)ow_load_lanes(from + v * OW_LANES, OW_LANES, 1) < trials[v]);
          }
        }
        UNROLLED for (int v = 0; v < VECTORS; v++) medians[v] |=
            (ow_vu8)(below[v] <= (uint8_t)(size * size / 2)) & bit;
      }
      ow_vu8 results[VECTORS];
      UNROLLED for (int v = 0; v < VECTORS; v++) results[v] = medians[v];
      memcpy((char *)t.results[y] + at, results, ow_min_i64(t.length - at, sizeof results));
    }
  }
}

#endif
