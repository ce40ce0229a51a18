// Small windows, a vector of them at a time. Their rows are copied to a ring, as keys with margins.
#ifndef OPS_MEDIAN_BLUR_WINDOWS_H_
#define OPS_MEDIAN_BLUR_WINDOWS_H_

#include "networks.h"
#include "opwright/image/stencil.h"

// A walk's rows, and the bytes of each in a strip.
enum { WALK_ROWS = 16, STRIP_BYTES = 8192 };

typedef struct {
  void *const *lines;  // from the top of the first row's window
  int rows, channels;
  int64_t length;
  char *to;
  int64_t pitch;
} tile;

OW_KERNEL void load_row(keys *row, const ow_key *line, int channels, int size) {
  UNROLLED for (int k = 0; k < size; k++) row[k] =
      ow_load_keys(line, (ow_index){k * channels, OW_LANES});
}

OW_KERNEL void walk_tile(tile t, int size) {
  OW_COVER(i, t.length) {
    keys rows[6][5], pair[10], medians[2];
    UNROLLED for (int r = 0; r < size - 1; r++)
        load_row(rows[r], (ow_key *)t.lines[r] + i.offset, t.channels, size);
    start_walk(rows, pair, size);
    for (int y = 0; y < t.rows; y += 2) {
      UNROLLED for (int r = size - 1; r <= size; r++)
          load_row(rows[r], (ow_key *)t.lines[y + r] + i.offset, t.channels, size);
      step_walk(medians, rows, pair, size);
      ow_store_keys(t.to + y * t.pitch, i, (keys)ow_pixels_of(medians[0]));
      if (y + 1 < t.rows)
        ow_store_keys(t.to + (y + 1) * t.pitch, i, (keys)ow_pixels_of(medians[1]));
    }
  }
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
      memcpy(t.to + y * t.pitch + at, results, ow_min_i64(t.length - at, sizeof results));
    }
  }
}

static void median_of_windows(ow_band band, ow_image x, int size, int64_t left, int64_t right,
                              ow_image out) {
  const int radius = size / 2;
  const bool counts = sizeof(ow_t) == 1 && size > 5;
  const int64_t height = band.end - band.begin, needed = ow_round_up(height, 2) + size - 1;
  const ow_stretch stretch = ow_stretch_of(x, left - radius, right + radius, OW_BORDER_REPLICATE);
  void **rows =
      ow_bordered_rows(x, band.begin - radius, band.begin - radius + needed, OW_BORDER_REPLICATE);
  void **lines = ow_ring(needed, WALK_ROWS + size - 1, stretch.length * sizeof(ow_t));
  for (int64_t y = 0, ready = 0; y < height; y += WALK_ROWS) {
    for (; ready < ow_min_i64(y + WALK_ROWS + size - 1, needed); ready++) {
      ow_read_line(lines[ready], rows[ready], stretch);
      if (!OW_FLOATING && !counts) continue;
      for (ow_index i = {0, OW_LANES}; i.offset < stretch.length; i.offset += OW_LANES) {
        const keys read = ow_keys_of(ow_load((ow_t *)lines[ready], i));
        ow_store_keys(lines[ready], i, counts ? read ^ 128 : read);
      }
    }
    const tile t = {lines + y,
                    ow_min_i64(height - y, WALK_ROWS),
                    x.channels,
                    (right - left) * x.channels,
                    (char *)ow_image_row(out, band.begin + y) + left * ow_pixel_bytes(x),
                    out.pitch};
    if (counts) count_tile(t, size);
    else if (size == 3) walk_tile(t, 3);
    else walk_tile(t, 5);
  }
}

#endif
