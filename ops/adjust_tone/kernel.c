// `measure` takes only what the mode needs: the sum of the greys, the extremes, or the histograms.
// `kernel` makes a table for each channel from that, and looks the pixels up.
//
//   curves.h   a table's entries, on both devices
#include "curves.h"
#include "ops/histogram/counting.h"
#include "ops/lut/look_up.h"
#include "ops/min_max_loc/extremes.h"
#include "opwright/image/arithmetic.h"

typedef struct {
  int mode;
  int64_t grey_sum;
  range ranges[4];
  uint32_t counts[4][LEVELS];
} statistic;

OW_KERNEL ow_px_i16 weighted(ow_px pairs, int8_t first, int8_t second) {
  return ow_px_dot_bytes(pairs, (ow_px)((ow_px_u16){0} + (uint16_t)((uint8_t)first | second << 8)));
}

// Each weight is taken as a high byte and a signed low one. Green's high byte is shared between the
// two pairs, so that neither product saturates.
OW_KERNEL ow_px_u16 greys(ow_px red_green, ow_px blue_green) {
  enum { HIGH_RED = (RED + 128) >> 8, HIGH_BLUE = (BLUE + 128) >> 8 };
  const ow_px_u16 high = (ow_px_u16)weighted(red_green, HIGH_RED, 128 - HIGH_RED) +
                         (ow_px_u16)weighted(blue_green, HIGH_BLUE, 128 - HIGH_BLUE);
  const ow_px_i16 low =
      weighted(red_green, (int8_t)RED, (int8_t)GREEN) + weighted(blue_green, (int8_t)BLUE, 0);
  return (high + (ow_px_u16)(low >> 8) + 128) >> 8;
}

OW_KERNEL int64_t sum_of_greys(ow_pixels row, int channels, bool planar) {
  enum { STRETCH = 128 * OW_PX_BYTES };  // a lane of 16 bits holds 256 greys
  row.channels = channels, row.planar = planar;
  int64_t sum = 0;
  for (int64_t first = 0; first < row.width; first += STRETCH) {
    ow_px_u16 sums = {0};
    for (int64_t at = first; at < ow_min_i64(first + STRETCH, row.width); at += OW_PX_BYTES) {
      const ow_channels run = ow_load_channels(row, at);
      const ow_px r = run.of[0], g = run.of[1], b = run.of[2];
      if (channels == 1) {
        sums += (ow_px_u16)weighted(r, 1, 1);
      } else {
        sums += greys(ow_px_zip_low(r, g, 1), ow_px_zip_low(b, g, 1));
        sums += greys(ow_px_zip_high(r, g, 1), ow_px_zip_high(b, g, 1));
      }
    }
    for (int k = 0; k < OW_PX_BYTES / 2; k++) sum += sums[k];
  }
  return sum;
}

OW_KERNEL void measure_grey(ow_image x, statistic *part) {
  for (int64_t y = 0; y < x.height; y++) {
    const ow_pixels row = ow_pixels_in_row(x, y, 1);
    part->grey_sum += x.channels == 1   ? sum_of_greys(row, 1, false)
                      : x.planar        ? sum_of_greys(row, 3, true)
                      : x.channels == 3 ? sum_of_greys(row, 3, false)
                                        : sum_of_greys(row, 4, false);
  }
}

OW_KERNEL void measure(ow_band band, ow_image x, int mode, double factor, statistic *part) {
  part->mode = mode;
  x = rows_of(band, x);
  if (mode == MODE_CONTRAST) return measure_grey(x, part);
  const int planes = x.planar ? ALPHA : 1;
  if (x.planar) x.channels = 1;
  for (int c = 0; c < planes; c++) {
    ow_image plane = x;
    plane.data = ow_plane_row(x, c, 0);
    if (mode == MODE_AUTOCONTRAST) find_ranges(plane, part->ranges + c);
    else count_levels(plane, part->counts + c);
  }
}

OW_KERNEL void merge(statistic *total, const statistic *later) {
  total->grey_sum += later->grey_sum;
  for (int c = 0; c < ALPHA; c++) total->ranges[c] = widened(total->ranges[c], later->ranges[c]);
  if (later->mode == MODE_EQUALIZE || later->mode == MODE_EQUALIZE_OPENCV)
    add_counts(total->counts, later->counts, ALPHA);
}

OW_KERNEL void equalize(uint8_t *restrict entries, const uint32_t *counts, int pixels, int mode) {
  int first = 0, last = LEVELS - 1, darker[LEVELS + 1];
  while (!counts[first]) first++;
  while (!counts[last]) last--;
  darker[0] = 0;
  for (int v = 0; v < LEVELS; v++) darker[v + 1] = darker[v] + counts[v];
  const int darkest = counts[first], step = pillow_step(pixels, counts[last]);
  if (mode == MODE_EQUALIZE && step) {
    for (int v = 0; v < LEVELS; v++) entries[v] = equalized_by_pillow(darker[v], step);
  } else if (mode == MODE_EQUALIZE_OPENCV && first < last) {
    for (int v = 0; v < LEVELS; v++)
      entries[v] = equalized_by_opencv(darker[v + 1], pixels, darkest);
  }
}

// Leaves `entries` as they are if there is nothing to spread.
OW_OUTLINE void make_entries(uint8_t *restrict entries, const statistic *total, int c, int pixels,
                             float factor) {
  if (total->mode == MODE_CONTRAST) {
    const int mean = rounded_mean(total->grey_sum, pixels);
    for (int v = 0; v < LEVELS; v++) entries[v] = with_contrast(v, mean, factor);
  } else if (total->mode == MODE_AUTOCONTRAST) {
    const range own = total->ranges[c];
    if (own.low == own.high) return;
    for (int v = 0; v < LEVELS; v++) entries[v] = stretched(v, own.low, own.high);
  } else {
    equalize(entries, total->counts[c], pixels, total->mode);
  }
}

typedef struct {
  prepared_table table;
  bool changes_nothing;  // as for alpha, or for autocontrast on a channel that has the full range
} curve;

static void apply_curves(const piece *p, const void *context) {
  const curve *curves = context;
  for (int c = 0; c < p->outputs; c++) {
    if (curves[c].changes_nothing) memcpy(p->to[c], p->from[c], p->count);
    else look_up(p->to[c], p->from[c], p->count, &curves[c].table);
  }
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, int mode, double factor,
                      ow_image out) {
  uint8_t same[LEVELS], entries[4][LEVELS];
  for (int v = 0; v < LEVELS; v++) same[v] = v;
  curve curves[4];
  bool are_alike = true;
  for (int c = 0; c < x.channels; c++) {
    memcpy(entries[c], same, LEVELS);
    if (c != ALPHA) make_entries(entries[c], total, c, x.height * x.width, factor);
    prepare_table(&curves[c].table, entries[c]);
    curves[c].changes_nothing = !memcmp(entries[c], same, LEVELS);
    are_alike &= !memcmp(entries[c], entries[0], LEVELS);
  }
  if (are_alike) ignore_channels(&x, &out);
  map_planes(band, x, 1, out, 1, apply_curves, curves);
}
