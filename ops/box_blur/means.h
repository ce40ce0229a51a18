// The means of a box, row after row. The sums down each column slide: one row enters and one
// leaves. Across, a narrow window adds its columns, and a wide one is a running sum, which a vector
// computes as a prefix sum. So the cost of a pixel is bounded, whatever the window.
#ifndef OPS_BOX_BLUR_MEANS_H_
#define OPS_BOX_BLUR_MEANS_H_

#include "ops/stencil/bytes.h"
#include "ops/stencil/lines.h"
#include "rounding.h"

// A narrow window has at most so many columns. Up to this area, 16 bits divide exactly.
enum { NARROW_WIDTH = 11, NARROW_AREA = 128 };

typedef struct {
  int height, width, channels;
  int64_t length;      // the elements of a row
  void **rows;         // from the top of the next window
  void *leaving;       // the row that the next window has no more
  ow_stretch stretch;  // in pixels
  uint16_t *columns;   // their sums, with margins. Zeros precede them.
  uint16_t *inside;    // those of the image's own columns
  int run_up;          // the elements before a row at which a running sum is still zero
  rounding rounding;
} box;

static void slide_down(uint16_t *columns, const uint8_t *entering, const uint8_t *leaving,
                       int64_t length) {
  for (int64_t at = 0; at < length; at += BYTES) {
    const ow_vu8 in = load_at_most(entering + at, length - at);
    const ow_vu8 gone = load_at_most(leaving + at, length - at);
    OW_UNROLLED(half, 2) {
      uint16_t *sums = columns + at + half * SHORTS;
      const ow_vu16 change = widen_half(in, half) - widen_half(gone, half);
      store_vector(sums, (ow_vu8)((ow_vu16)load_vector(sums) + change));
    }
  }
}

// Ready for the first row of the band. A side has at most 257 pixels, so that a column fits 16
// bits.
static box open_box(ow_band band, ow_image x, int height, int width, ow_border border) {
  box b = {height, width, x.channels, x.width * x.channels, .leaving = zero_line(ow_row_bytes(x))};
  b.rows = rows_with_border(x, band.begin - height / 2, band.end + height, border, b.leaving);
  const ow_image pixels = {.width = x.width, .channels = 1};
  b.stretch = stretch_with_border(pixels, -(width / 2), x.width + (width - 1) / 2, border);
  b.run_up = ow_round_up((width - 1) * x.channels, BYTES);
  b.rounding = rounding_of(height * width);
  // The sums that slide are aligned.
  const int lead = b.stretch.lead * x.channels, before = b.run_up + BYTES + (-lead & (SHORTS - 1));
  b.columns =
      (uint16_t *)zero_line((before + b.stretch.length * x.channels) * sizeof(uint16_t)) + before;
  b.inside = b.columns + lead;
  for (int k = 0; k < height - 1; k++) slide_down(b.inside, b.rows[k], b.leaving, b.length);
  return b;
}

OW_KERNEL void narrow_means(uint8_t *to, const box *b, int width, const void *upcoming) {
  const int area = b->height * width, shift = 31 - __builtin_clz(area - 1), channels = b->channels;
  const uint16_t reciprocal = ((1 << (16 + shift)) + area - 1) / area, addend = addend_of(area);
  const uint16_t *columns = b->columns;
  for (int64_t at = 0, length = b->length; at < length; at += BYTES) {
    ow_row_prefetch(upcoming, at);
    ow_vu16 sums[2] = {addend + (ow_vu16){0}, addend + (ow_vu16){0}};
#pragma GCC unroll 5
    for (int j = 0; j < width; j++) {
      OW_UNROLLED(k, 2) sums[k] += (ow_vu16)load_vector(columns + at + j * channels + k * SHORTS);
    }
    OW_UNROLLED(k, 2) sums[k] = multiply_high(sums[k], reciprocal) >> shift;
    store_at_most(to + at, length - at, narrow_shorts(sums[0], sums[1]));
  }
}

// Continues each channel's sum from the vector before.
OW_KERNEL ow_vi32 running_sums(ow_vi32 before, ow_vi32 changes, int channels) {
  ow_vi32 lanes;
  OW_UNROLLED(k, FLOATS) lanes[k] = k;
  OW_UNROLLED(doubling, 4) {
    const int step = channels << doubling;
    if (step < FLOATS) changes += __builtin_shuffle(changes, lanes - step) & (lanes >= step);
  }
  return changes + __builtin_shuffle(before, FLOATS - channels + lanes % channels);
}

OW_KERNEL ow_vi32 load_columns(const uint16_t *from) {
  return (ow_vi32)ow_extend_u16(ow_load_half(from, FLOATS));
}

OW_KERNEL void wide_means(uint8_t *to, const box *b, int channels, const void *upcoming) {
  const uint16_t *entering = b->columns + (b->width - 1) * channels;
  const uint16_t *leaving = b->columns - channels;
  const rounding r = b->rounding;
  ow_vi32 sums = {0};
  for (int64_t at = -b->run_up, length = b->length; at < length; at += BYTES) {
    ow_row_prefetch(upcoming, at);
    ow_vf32 means[4];
    OW_UNROLLED(k, 4) {
      const int64_t first = at + k * FLOATS;
      sums = running_sums(sums, load_columns(entering + first) - load_columns(leaving + first),
                          channels);
      means[k] = (to_floats(sums) + r.bias) * r.scale;
    }
    if (at >= 0) store_at_most(to + at, length - at, narrow_floats(means));
  }
}

static void next_means(uint8_t *to, box *b) {
  slide_down(b->inside, b->rows[b->height - 1], b->leaving, b->length);
  if (b->channels == 1) ow_fill_margins(b->columns, b->inside, b->stretch, sizeof(uint16_t));
  else if (b->channels == 3)
    ow_fill_margins(b->columns, b->inside, b->stretch, sizeof(uint16_t[3]));
  else ow_fill_margins(b->columns, b->inside, b->stretch, sizeof(uint16_t[4]));
  const void *upcoming = b->rows[b->height];
  b->leaving = *b->rows++;
  const int area = b->height * b->width;
  if (b->width <= NARROW_WIDTH && area > 1 && area <= NARROW_AREA)
    OW_UNROLL_FOR(width, b->width, 3, 5, narrow_means(to, b, width, upcoming));
  else if (b->channels == 1) wide_means(to, b, 1, upcoming);
  else if (b->channels == 3) wide_means(to, b, 3, upcoming);
  else wide_means(to, b, 4, upcoming);
}

#endif
