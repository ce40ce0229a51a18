// Each row's local means are rounded to bytes and compared with its pixels while both are in the
// cache. The plain mean is box_blur's.
//
//   rule.h             OpenCV's comparison, and its Gaussian
//   gaussian_means.h   the separable Gaussian, in float32
#include "opwright/kernel.h"

#include "gaussian_means.h"
#include "ops/box_blur/means.h"

// The ring of a strip stays in the first-level cache, if that leaves it this many elements.
enum { RING_BYTES = 28 * 1024, LEAST_STRIP = 512 };

static void compare(uint8_t *to, const uint8_t *pixels, const uint8_t *means, int64_t length,
                    rule r) {
  const ow_vu8 bright = r.bright + (ow_vu8){0}, dark = r.dark + (ow_vu8){0};
  for (int64_t at = 0; at < length; at += BYTES) {
    const ow_vu8 own = load_at_most(pixels + at, length - at), mean = load_vector(means + at);
    // A byte holds the difference modulo 256, and its sign is a comparison.
    const ow_vu8 difference = own - mean;
    ow_vi8 is_bright = own >= mean;
    if (r.margin >= 0) is_bright &= difference > (uint8_t)r.margin;
    else is_bright |= difference > (uint8_t)r.margin;
    store_at_most(to + at, length - at, ow_select(is_bright, bright, dark));
  }
}

static void threshold_by_box(ow_band band, ow_image x, int size, rule r, ow_image out) {
  box window = open_box(band, x, size, size, OW_BORDER_REPLICATE);
  uint8_t *means = zero_line(window.length);
  for (int64_t y = band.begin; y < band.end; y++) {
    next_means(means, &window);
    compare(ow_image_row(out, y), ow_image_row(x, y), means, window.length, r);
  }
}

static void threshold_strip(ow_band band, ow_image x, int64_t left, int64_t right, rule r,
                            ow_image out) {
  const gaussian *down = band.plan, *across = down + 1;
  const int above = down->radius, side = across->radius;
  const int64_t first = left * x.channels, length = (right - left) * x.channels;
  const int64_t blocks = ow_round_up(length, BLOCK), steps = band.end - band.begin + 2 * above;
  const ow_stretch s = ow_stretch_of(x, left - side, right + side, OW_BORDER_REPLICATE);
  void **ring = ow_ring(steps, 2 * above + 1, blocks * sizeof(float));
  uint8_t *bytes = zero_line(s.length), *means = ow_scratch_line(blocks);
  float *line = zero_line((s.length + BLOCK) * sizeof(float));
  for (int64_t step = 0; step < steps; step++) {
    const int64_t entering = band.begin - above + step, y = entering - above;
    ow_read_line(bytes, ow_bordered_row(x, entering, OW_BORDER_REPLICATE), s);
    const uint8_t *upcoming = ow_bordered_row(x, entering + 1, OW_BORDER_REPLICATE) + s.first;
    for (int64_t at = 0; at < s.inside; at += 64) ow_row_prefetch(upcoming, at);
    widen_line(line, bytes, s.length);
    sum_across(ring[step], line, blocks, x.channels, across);
    if (y < band.begin) continue;
    sum_down(means, ring + step - above, blocks, down);
    compare((uint8_t *)ow_image_row(out, y) + first, (uint8_t *)ow_image_row(x, y) + first, means,
            length, r);
  }
}

OW_KERNEL const void *prepare(ow_image x, int64_t ksize, double offset, int method,
                              int64_t max_value, bool invert, ow_image out) {
  if (method == METHOD_MEAN) return NULL;
  gaussian *axes = ow_scratch(gaussian, 2);
  find_gaussian(axes, ksize, x.height), find_gaussian(axes + 1, ksize, x.width);
  return axes;
}

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t ksize, double offset, int method,
                      int64_t max_value, bool invert, ow_image out) {
  const rule r = rule_of(offset, max_value, invert);
  if (method == METHOD_MEAN) return threshold_by_box(band, x, ksize, r, out);
  const int64_t elements = ow_max_i64(RING_BYTES / sizeof(float) / ksize, LEAST_STRIP);
  const int64_t width = elements / BLOCK * BLOCK / x.channels;
  for (int64_t left = 0; left < x.width; left += width)
    threshold_strip(band, x, left, ow_min_i64(left + width, x.width), r, out);
}
