// Warping by positions that follow no rule. A thread computes one pixel.
#ifndef OPS_REMAP_RESAMPLE_CUH_
#define OPS_REMAP_RESAMPLE_CUH_

#include "ops/warp_affine/interpolate.cuh"
#include "opwright/image/constant.h"

// `field(pixel)` is the position (x, y) in the source.
template <class T, int TAPS, class Field>
struct Resample {
  static constexpr int BLOCKS = 1;
  Field field;
  ow::Images<const T> x;
  ow::Images<T> out;
  ow_border border;
  ow::Pack<T, 4> constant;
  reach across = reach_of(x.width, TAPS), down = reach_of(x.height, TAPS);

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, out.pixels()) {
      const ow::Pixel p = out.pixel(index);
      const float2 at = field(p);
      sample_with_border<T, TAPS>(&out(p, 0), out.channel_step, x, &x({p.n, 0, 0}, 0), 0,
                                  x.channels, border, constant, within_reach(at.x, across),
                                  within_reach(at.y, down));
    }
  }
};

template <class T>
ow::Pack<T, 4> constant_pixel(ow_floats value, int channels) {
  ow::Pack<T, 4> constant = {};
  for (int c = 0; c < channels; c++) constant.lane[c] = ow_constant_of(value, c, sizeof(T));
  return constant;
}

template <class T, class Field>
void resample_at(ow::Passes &passes, Field field, ow::Images<const T> x, int taps, ow_border border,
                 ow::Pack<T, 4> constant, ow::Images<T> out) {
  if (taps == 1) passes.run(Resample<T, 1, Field>{field, x, out, border, constant}, out.pixels());
  if (taps == 2) passes.run(Resample<T, 2, Field>{field, x, out, border, constant}, out.pixels());
  if (taps == 4) passes.run(Resample<T, 4, Field>{field, x, out, border, constant}, out.pixels());
}

#endif
