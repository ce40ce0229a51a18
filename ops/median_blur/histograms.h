// Large windows of bytes, in constant time a pixel (Perreault and Hebert, 2007). Each column keeps
// a histogram of the window's rows, and a window's histogram slides along those. The median's
// upper digit comes first, and only that digit's histogram of lower digits is brought up to date.
#ifndef OPS_MEDIAN_BLUR_HISTOGRAMS_H_
#define OPS_MEDIAN_BLUR_HISTOGRAMS_H_

#include "opwright/image/counts.h"
#include "opwright/image/stencil.h"

// The histograms of a strip stay in the second-level cache.
enum { STRIP_PIXELS = 768 };

typedef struct {
  ow_tally *upper, *lower;  // `lower` has `pitch` columns for each upper digit
  int64_t count, pitch;
} columns;

// Counts a column anew, from element `at` of `size` rows.
static void count_column(columns c, int64_t x, void *const *rows, int size, int64_t at) {
  ow_tally each[OW_DIGITS] = {0}, totals;
  for (int r = 0; r < size; r++) ((uint8_t *)each)[((const uint8_t *)rows[r])[at]]++;
  for (int digit = 0; digit < OW_DIGITS; digit++) {
    const ow_tally lower = c.lower[digit * c.pitch + x] = ow_cumulate(each[digit]);
    totals[digit] = (lower + each[digit])[OW_DIGITS - 1];
  }
  c.upper[x] = ow_cumulate(totals);
}

// Counts the pixels of one channel of `entering`, in place of those of `leaving`.
static void slide_columns_down(columns c, const uint8_t *entering, const uint8_t *leaving,
                               int64_t channels) {
  for (int64_t x = 0; x < c.count; x++) {
    const size_t in = entering[x * channels], gone = leaving[x * channels];
    c.upper[x] += ow_tally_of(in / OW_DIGITS) - ow_tally_of(gone / OW_DIGITS);
    c.lower[in / OW_DIGITS * c.pitch + x] += ow_tally_of(in % OW_DIGITS);
    c.lower[gone / OW_DIGITS * c.pitch + x] -= ow_tally_of(gone % OW_DIGITS);
  }
}

OW_KERNEL ow_counts sum_of(const ow_tally *tallies, int count) {
  ow_counts sum = {0};
  for (int k = 0; k < count; k++) sum = ow_counts_add(sum, tallies[k], 1);
  return sum;
}

static void slide_window_across(uint8_t *to, columns c, int size, int channels) {
  const int rank = size * size / 2;
  ow_counts upper = sum_of(c.upper, size - 1), lowers[OW_DIGITS];
  int64_t summed_at[OW_DIGITS];
  for (int digit = 0; digit < OW_DIGITS; digit++) summed_at[digit] = -size;
  for (int64_t x = 0; x + size <= c.count; x++) {
    const ow_counts window = ow_counts_add(upper, c.upper[x + size - 1], 1);
    upper = ow_counts_add(window, c.upper[x], -1);
    const int digit = ow_digit_at(window, rank);
    const ow_tally *tallies = c.lower + digit * c.pitch;
    ow_counts lower;
    if (2 * (x - summed_at[digit]) > size) {
      lower = sum_of(tallies + x, size);
    } else {
      lower = lowers[digit];
      for (int64_t k = summed_at[digit]; k < x; k++)
        lower = ow_counts_add(ow_counts_add(lower, tallies[k + size], 1), tallies[k], -1);
    }
    lowers[digit] = lower, summed_at[digit] = x;
    to[x * channels] = digit * OW_DIGITS + ow_digit_at(lower, rank - window.below[digit]);
  }
}

static void slide_strip(ow_band band, ow_image x, int size, int64_t left, int64_t right,
                        ow_image out) {
  const int radius = size / 2;
  const ow_stretch stretch = ow_stretch_of(x, left - radius, right + radius, OW_BORDER_REPLICATE);
  void **rows = ow_bordered_rows(x, band.begin - radius, band.end + radius, OW_BORDER_REPLICATE);
  uint8_t *entering = ow_scratch_line(stretch.length), *leaving = ow_scratch_line(stretch.length);
  columns c = {.count = right - left + size - 1};
  c.pitch = ow_round_up(c.count, 4) | 4;  // an odd number of cache lines
  c.upper = ow_scratch(ow_tally, (1 + OW_DIGITS) * c.pitch), c.lower = c.upper + c.pitch;
  for (int channel = 0; channel < x.channels; channel++) {
    for (int64_t k = 0; k < c.count; k++) {
      const int at = ow_border_index(left - radius + k, x.width, OW_BORDER_REPLICATE);
      count_column(c, k, rows, size, at * x.channels + channel);
    }
    for (int64_t r = 0; r < band.end - band.begin; r++) {
      if (r > 0) {
        ow_read_line((ow_t *)entering, rows[r - 1 + size], stretch);
        ow_read_line((ow_t *)leaving, rows[r - 1], stretch);
        slide_columns_down(c, entering + channel, leaving + channel, x.channels);
      }
      uint8_t *to = ow_image_row(out, band.begin + r);
      slide_window_across(to + left * x.channels + channel, c, size, x.channels);
    }
  }
}

static void median_of_histograms(ow_band band, ow_image x, int size, ow_image out) {
  const int64_t width = ow_strip_width(x, STRIP_PIXELS);
  for (int64_t left = 0; left < x.width; left += width)
    slide_strip(band, x, size, left, ow_min_i64(left + width, x.width), out);
}

#endif
