// With a large dilation, many taps read only padding. The result is then cut into regions whose
// pixels all have the same taps inside x, and each is a convolution with just those.
#ifndef OPS_CONV2D_REGIONS_H_
#define OPS_CONV2D_REGIONS_H_

#include "direct.h"

// A tap that is not finite makes a NaN of the padding, so it cannot be left out.
static bool suits_regions(const layer *l) {
  enum { LEAST_PADDING = 5, MOST_TAPS = 9, LEAST_PRODUCTS = 64 };
  if (ow_min_i64(l->axes[0].padding, l->axes[1].padding) < LEAST_PADDING ||
      l->axes[0].taps * l->axes[1].taps > MOST_TAPS || l->inputs * l->outputs < LEAST_PRODUCTS)
    return false;
  layer checked = *l;
  checked.flipped = true;
  job j = {&checked, .pack = pack_plain, .rows = depth_of(l)};
  pack_all(&j);
  return !j.failed;
}

// The taps of output `at` that read below `edge`.
static inline int64_t taps_before(axis a, int64_t at, int64_t edge) {
  return count_below(edge, at * a.stride - a.padding, a.dilation, a.taps);
}

// `l` with only the region that starts at position `begin` of axis `d`. It keeps one tap at least.
static layer region_from(layer l, int d, int64_t begin) {
  const axis a = l.axes[d];
  const int64_t before = taps_before(a, begin, 0), stop = taps_before(a, begin, a.in);
  int64_t end = begin;
  while (end < a.out && taps_before(a, end, 0) == before && taps_before(a, end, a.in) == stop)
    end++;
  const int64_t first = ow_min_i64(before, a.taps - 1), taps = ow_max_i64(stop - first, 1);
  l.axes[d] = (axis){
      a.in,      end - begin, taps, a.stride, a.padding - begin * a.stride - first * a.dilation,
      a.dilation};
  l.y.data = (ow_t *)l.y.data + begin * l.y.step[d];
  l.w.data = (ow_t *)l.w.data + (l.flipped ? a.taps - first - taps : first) * l.w.step[d];
  return l;
}

static void region_task(void *region, int64_t begin, int64_t end) { convolve_directly(region); }

static void convolve_regions(const layer *l) {
  for (int64_t top = 0; top < l->axes[0].out;) {
    const layer band = region_from(*l, 0, top);
    for (int64_t left = 0; left < l->axes[1].out;) {
      layer region = region_from(band, 1, left);
      run_and_release(region_task, &region);
      left += region.axes[1].out;
    }
    top += band.axes[0].out;
  }
}

#endif
