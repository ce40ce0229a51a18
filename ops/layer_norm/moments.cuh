// A row's mean and variance, by the corrected two-pass algorithm: a large mean does not cancel.
#ifndef OPS_LAYER_NORM_MOMENTS_CUH_
#define OPS_LAYER_NORM_MOMENTS_CUH_

#include "opwright/cuda/rowwise.cuh"
#include "opwright/row_gain.h"

// Those of the row times its gain.
template <class R>
struct Moments {
  R gain;
  R mean, residue;  // the mean in two parts: the second is what rounding took from the first
  R scale;          // 1 / sqrt(variance + eps)

  OW_DEVICE auto centre(const auto &x) const { return x * gain - mean - residue; }
  OW_DEVICE auto standardise(const auto &x) const { return centre(x) * scale; }
};

// Every row takes the residue's sum, since the rows of a block share its barriers.
template <class R>
OW_KERNEL Moments<R> moments_of(const auto &row, const auto &x, R eps) {
  Moments<R> m = {1};
#pragma unroll 1
  for (int steps = 0;; steps++) {
    m.mean = row.sum([&](auto i) { return x(i) * m.gain; }) / row.length;
    m.residue = row.sum([&](auto i) { return x(i) * m.gain - m.mean; }) / row.length;
    const R variance = row.sum([&](auto i) { return ow_square(m.centre(x(i))); }) / row.length;
    const R power = variance + eps * m.gain * m.gain;
    m.scale = 1 / ow_sqrt(power);
    if (steps == OW_GAIN_STEPS) break;
    if (!row.any(!OW_IS_IN_RANGE(R, power))) return m;
    m.gain = OW_NEXT_GAIN(R, m.gain, power);
  }
  // No one gain may suit both a constant row and eps, but its moments are known.
  const R peak = row.max(x);
  const bool is_constant = row.sum([&](auto i) { return peak - x(i); }) == 0;
  return is_constant ? Moments<R>{1, peak, 0, 1 / ow_sqrt(eps)} : m;
}

#endif
