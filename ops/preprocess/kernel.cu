// The same values as kernel.c. The resize's last pass normalises what it stores.
#include "geometry.h"
#include "opwright/image/resample/resample.cuh"

struct Normalise {
  using Result = float;
  float means[4], stds[4];

  // An index that is not a constant would move a list's passes out of registers.
  OW_KERNEL float of(const float (&values)[4], int c) {
    return c == 0 ? values[0] : c == 1 ? values[1] : c == 2 ? values[2] : values[3];
  }

  OW_DEVICE float operator()(float pixel, int c) const {
    return (pixel / 255 - of(means, c)) / of(stds, c);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints resize, ow_ints crop,
             ow_floats mean, ow_floats std, int interpolation, int order, ow::Images<float> out) {
  Normalise normalise = {};
  for (int c = 0; c < x.channels; c++) {
    normalise.means[c] = ow_for_channel(mean, c);
    normalise.stds[c] = ow_for_channel(std, c);
  }
  ow_resample(passes, x, cropped_resize(x.height, x.width, resize, crop, interpolation, order),
              normalise, out);
}
