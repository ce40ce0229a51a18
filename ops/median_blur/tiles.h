// Small windows, a vector of them at a time, in a few rows of keys that have their margins.
#ifndef OPS_MEDIAN_BLUR_TILES_H_
#define OPS_MEDIAN_BLUR_TILES_H_

#include "opwright/image/stencil.h"
#include "sorting_networks.h"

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
  OW_UNROLLED(k, size) row[k] = ow_load_keys(line + at, (ow_index){k * channels, OW_LANES});
}

// An even number of rows, of the column at `i`.
OW_KERNEL void walk(void *const *lines, void *const *results, int height, ow_index i, int channels,
                    int size) {
  keys rows[6][5], pair[10], medians[2];
  OW_UNROLLED(r, size - 1) load_row(rows[r], lines[r], i.offset, channels, size);
  start_walk(rows, pair, size);
#pragma GCC unroll 2
  for (int y = 0; y < height; y += 2) {
    load_row(rows[size - 1], lines[y + size - 1], i.offset, channels, size);
    load_row(rows[size], lines[y + size], i.offset, channels, size);
    step_walk(medians, rows, pair, size);
    OW_UNROLLED(k, 2) ow_store_keys(results[y + k], i, (keys)ow_pixels_of(medians[k]));
  }
}

static void network_3x3(tile t) {
  void *lines[SHORT_WALK + 2], *results[SHORT_WALK];  // which no store can change
  OW_UNROLLED(r, SHORT_WALK + 2) lines[r] = t.lines[r];
  OW_UNROLLED(r, SHORT_WALK) results[r] = t.results[r];
  OW_COVER(i, t.length) {
    walk(lines, results, SHORT_WALK, i, t.channels, 3);
    OW_UNROLLED(r, SHORT_WALK * OW_FLOATING) {
      ow_row_prefetch(t.upcoming[r], i.offset * sizeof(ow_t));
    }
  }
}

static void network_5x5(tile t) {
  OW_COVER(i, t.length) walk(t.lines, t.results, t.rows, i, t.channels, 5);
}

// Bytes only, less 128. The median is the highest value that at most half of the window is below,
// and each of its bits takes one count.
static void binary_search(tile t, int size) {
  enum { VECTORS = 4 };
  for (int y = 0; y < t.rows; y++) {
    for (int64_t at = 0; at < t.length; at += VECTORS * OW_LANES) {
      ow_vu8 medians[VECTORS] = {0};
      for (uint8_t bit = 128; bit; bit /= 2) {
        ow_vi8 trials[VECTORS];
        ow_vu8 below[VECTORS] = {0};
        OW_UNROLLED(v, VECTORS) trials[v] = (ow_vi8)((medians[v] | bit) ^ 128);
        for (int r = 0; r < size; r++) {
          const char *from = (char *)t.lines[y + r] + at;
          for (int k = 0; k < size; k++, from += t.channels) {
            OW_UNROLLED(v, VECTORS) {
              below[v] -=
                  (ow_vu8)((ow_vi8)ow_load_lanes(from + v * OW_LANES, OW_LANES, 1) < trials[v]);
            }
          }
        }
        OW_UNROLLED(v, VECTORS) {
          medians[v] |= (ow_vu8)(below[v] <= (uint8_t)(size * size / 2)) & bit;
        }
      }
      ow_vu8 results[VECTORS];
      OW_UNROLLED(v, VECTORS) results[v] = medians[v];
      memcpy((char *)t.results[y] + at, results, ow_min_i64(t.length - at, sizeof results));
    }
  }
}

#endif
