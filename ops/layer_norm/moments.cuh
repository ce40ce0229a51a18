// A row's mean and variance, without cancellation when the mean is large.
#ifndef OPS_LAYER_NORM_MOMENTS_CUH_
#define OPS_LAYER_NORM_MOMENTS_CUH_

#include "opwright/cuda/rowwise.cuh"

template <class R>
struct Moments {
  R mean, residue;  // the mean in two parts: the second is what rounding took from the first
  R scale;          // 1 / sqrt(variance + eps)

  OW_DEVICE auto standardise(const auto &x) const { return (x - mean - residue) * scale; }
};

// Every row takes the residue's sum, since the rows of a block share its barriers.
template <class R>
OW_KERNEL Moments<R> moments_of(const auto &row, const auto &x, R eps) {
  const R mean = row.sum(x) / row.length;
  const R residue = row.sum([&](auto i) { return x(i) - mean; }) / row.length;
  const R variance = row.sum([&](auto i) { return ow_square(x(i) - mean - residue); }) / row.length;
  return {mean, residue, 1 / ow_sqrt(variance + eps)};
}

#endif
