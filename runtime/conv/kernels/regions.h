// With a large dilation, many taps read only padding. The result is then cut into regions whose
// pixels all have the same taps inside x, and each is a convolution with just those.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_REGIONS_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_REGIONS_H_

#include "runtime/base/scratch.h"
#include "staged.h"

// A tap that is not finite makes a NaN of the padding, so it cannot be left out.
static bool suits_regions(const ow_convolution *c) {
  enum { LEAST_PADDING = 5, MOST_TAPS = 9, LEAST_PRODUCTS = 64 };
  return ow_min_i64(c->axes[0].padding, c->axes[1].padding) >= LEAST_PADDING &&
         c->axes[0].taps * c->axes[1].taps <= MOST_TAPS &&
         c->inputs * c->outputs >= LEAST_PRODUCTS &&
         pack_layer(&(layer){*c, c->groups * c->outputs});
}

// The taps of output `at` that read below `edge`.
static inline int64_t taps_before(ow_axis a, int64_t at, int64_t edge) {
  return ow_count_below(edge, at * a.stride - a.padding, a.dilation, a.taps);
}

// `c` with only the region that starts at position `begin` of axis `d`. It keeps one tap at least.
static ow_convolution region_from(ow_convolution c, int d, int64_t begin) {
  const ow_axis a = c.axes[d];
  const int64_t before = taps_before(a, begin, 0), stop = taps_before(a, begin, a.in);
  int64_t end = begin;
  while (end < a.out && taps_before(a, end, 0) == before && taps_before(a, end, a.in) == stop)
    end++;
  const int64_t first = ow_min_i64(before, a.taps - 1), taps = ow_max_i64(stop - first, 1);
  c.axes[d].out = end - begin, c.axes[d].taps = taps;
  c.axes[d].padding -= begin * a.stride + first * a.dilation;
  c.y.data = advance(&c, c.y.data, begin * c.y.step[d]);
  c.w.data = advance(&c, c.w.data, (c.flipped ? a.taps - first - taps : first) * c.w.step[d]);
  return c;
}

static void convolve_regions(const ow_convolution *c) {
  for (int64_t top = 0; top < c->axes[0].out;) {
    const ow_convolution band = region_from(*c, 0, top);
    for (int64_t left = 0; left < c->axes[1].out;) {
      const ow_convolution region = region_from(band, 1, left);
      const ow_scratch_mark mark = ow_scratch_top();
      convolve_indexed(&region);
      ow_scratch_release(mark);
      left += region.axes[1].out;
    }
    top += band.axes[0].out;
  }
}

#endif
