#include "homography.h"
#include "ops/remap/resample.cuh"
#include "opwright/image/resample/alpha.cuh"

struct Projection {
  homography h;

  OW_DEVICE float sum(int k, ow::Pixel p) const {
    return fmaf(p.x, h.rows[k][0], at_first_column(h.rows[k], p.y));
  }

  OW_DEVICE double wide_sum(int k, ow::Pixel p) const {
    return p.x * double(h.rows[k][0]) + at_first_column(h.rows[k], p.y);
  }

  OW_DEVICE float2 operator()(ow::Pixel p) const {
    if (!h.in_double) return {sum(0, p) / sum(2, p), sum(1, p) / sum(2, p)};
    const double scale = 1 / wide_sum(2, p);
    return {float(wide_sum(0, p) * scale), float(wide_sum(1, p) * scale)};
  }
};

// The contract lists the borders in the order of ow_border.
template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_floats matrix, ow_ints size,
             int interpolation, int border, ow_floats value, bool inverse, const ow_value *alpha,
             ow::Images<T> out) {
  const int taps = taps_of(interpolation);
  const Projection projection = {homography_of(matrix.items, inverse, taps)};
  auto constant = constant_pixel<T>(value, x.channels);
  const auto warp = [&](ow::Images<const T> from, ow::Images<T> to) {
    resample_at(passes, projection, from, taps, ow_border(border), constant, to);
  };
  if (!ow_has_alpha(alpha) || taps == 1) return warp(x, out);
  for (int c = 0; c < 3; c++) constant.lane[c] = premultiplied(constant.lane[c], constant.lane[3]);
  blend_with_alpha(passes, x, Unchanged<T>{}, out, warp);
}
