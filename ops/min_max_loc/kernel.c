// Each strip of rows gives its extremes, without their places. Only the first strip that holds an
// extreme of the image is then searched for it.
#include "ops/min_max_loc/extremes.h"

enum { MINIMUM, MAXIMUM, EXTREMES };
enum { STRIP_BYTES = 16 * 1024 };

typedef struct {
  ow_t value;
  int64_t begin, end;  // the rows to search; none if the channel has no number
} extreme;

typedef struct {
  extreme of[4][EXTREMES];
} statistic;

OW_KERNEL void keep_better(extreme *kept, extreme later, int which) {
  const bool wins = which == MINIMUM ? later.value < kept->value : later.value > kept->value;
  if (later.end && (wins || !kept->end)) *kept = later;
}

OW_KERNEL void measure(ow_band band, ow_image x, statistic *part) {
  const int64_t rows = ow_ceil_div(STRIP_BYTES, x.width * x.channels * sizeof(ow_t));
  for (int64_t top = band.begin; top < band.end; top += rows) {
    const ow_band strip = {top, ow_min_i64(top + rows, band.end)};
    range ranges[4];
    find_ranges(rows_of(strip, x), ranges);
    for (int c = 0; c < x.channels; c++) {
      if (ranges[c].low > ranges[c].high) continue;
      extreme *own = part->of[x.first_channel + c];
      keep_better(&own[MINIMUM], (extreme){ranges[c].low, top, strip.end}, MINIMUM);
      keep_better(&own[MAXIMUM], (extreme){ranges[c].high, top, strip.end}, MAXIMUM);
    }
  }
}

OW_KERNEL void merge(statistic *total, const statistic *later) {
  for (int c = 0; c < 4; c++) {
    for (int which = 0; which < EXTREMES; which++)
      keep_better(&total->of[c][which], later->of[c][which], which);
  }
}

// The first pixel of a row that has `value`, or -1. `row` points to the channel's first element.
OW_OUTLINE int64_t find(const ow_t *row, int64_t width, int channels, ow_t value) {
  const int64_t length = (width - 1) * channels + 1;
  ow_mask counts[VECTORS];
  OW_UNROLLED(k, VECTORS) counts[k] = channel_of_lanes(k, channels) == 0;
  int64_t at = 0;
  for (; at + PERIOD <= length; at += PERIOD) {
    ow_vi32 equal = {0};
    OW_UNROLLED(k, VECTORS) {
      const ow_vec v = ow_load(row, ((ow_index){at + k * OW_LANES, OW_LANES}));
      equal |= (ow_vi32)((v == value) & counts[k]);
    }
    if (ow_any(equal != 0)) break;
  }
  for (; at < length; at += channels) {
    if (row[at] == value) return at / channels;
  }
  return -1;
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, ow_t *values,
                      int64_t *places) {
  for (int k = 0; k < EXTREMES * x.channels; k++) {
    const int c = k / EXTREMES, at = EXTREMES * x.first_channel + k;
    const extreme wanted = total->of[x.first_channel + c][k % EXTREMES];
    const ow_image rows = rows_of((ow_band){wanted.begin, wanted.end}, x);
    int64_t pixel = -1, y = 0;
    for (; wanted.end && pixel < 0; y++)
      pixel = find((const ow_t *)ow_image_row(rows, y) + c, rows.width, x.channels, wanted.value);
    const int64_t row = wanted.end ? wanted.begin + y - 1 + pixel / x.width : 0;
    const int64_t column = wanted.end ? pixel % x.width : 0;
    // The pixel itself has the sign of a zero, and is NaN if all are.
    values[at] = ((const ow_t *)ow_image_row(x, row))[column * x.channels + c];
    places[2 * at] = row, places[2 * at + 1] = column;
  }
}
