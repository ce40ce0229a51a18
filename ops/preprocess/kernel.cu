// The same values as kernel.c. The resize's last pass normalises what it stores.
#include "geometry.h"
#include "opwright/image/resample/resample.cuh"
#include "scale.h"

struct Normalise {
  using Result = float;
  float max_value;
  ow::Pack<float, 4> mean, std;

  template <class T>
  OW_DEVICE float operator()(T pixel, int channel) const {
    return (SCALED(float(pixel), sizeof(T) == 1, max_value) - ow::pick(mean, channel)) /
           ow::pick(std, channel);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints resize, ow_ints crop,
             ow_floats mean, ow_floats std, int interpolation, int order, const ow_value *max_value,
             const ow_value *alpha, int crop_rounding, ow::Images<float> out) {
  Normalise normalise = {max_value_of(max_value)};
  for (int c = 0; c < x.channels; c++) {
    normalise.mean.lane[c] = ow_for_channel(mean, c);
    normalise.std.lane[c] = ow_for_channel(std, c);
  }
  const ow_resize r = cropped_resize(x.height, x.width, resize, crop, interpolation, order,
                                     ow_has_alpha(alpha), crop_rounding);
  ow_resample(passes, x, r, normalise, out);
}
