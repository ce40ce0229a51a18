// What takes a row to unit root mean square: x * gain * scale.
#ifndef OPS_RMS_NORM_SCALING_CUH_
#define OPS_RMS_NORM_SCALING_CUH_

#include "opwright/cuda/rowwise.cuh"
#include "opwright/row_gain.h"

template <class R>
struct Scaling {
  R gain, scale;

  OW_DEVICE auto normalise(const auto &x) const { return x * gain * scale; }
};

template <class R>
OW_KERNEL Scaling<R> scaling_of(const auto &row, const auto &x, R eps) {
  R gain = 1;
#pragma unroll 1
  for (int steps = 0;; steps++) {
    const R mean_square = row.sum([&](auto i) { return ow_square(x(i) * gain); }) / row.length;
    const R power = mean_square + eps * gain * gain;
    if (steps == OW_GAIN_STEPS || !row.any(!OW_IS_IN_RANGE(R, power)))
      return {gain, 1 / ow_sqrt(power)};
    gain = OW_NEXT_GAIN(R, gain, power);
  }
}

#endif
