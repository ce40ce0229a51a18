// A row's mean and variance, without cancellation when the mean is large.
#ifndef OPS_LAYER_NORM_MOMENTS_H_
#define OPS_LAYER_NORM_MOMENTS_H_

#include "opwright/kernel.h"

typedef struct {
  ow_vec mean, scale;  // the scale is 1 / sqrt(variance + eps)
  ow_vec shift;        // what rounding took from the mean, scaled
} moments;

// Works from the deviations, in the lanes of `is_offset`. Inlined, it would take registers from the
// loops that every row runs.
static __attribute__((noinline)) void refine(ow_row row, const ow_t *x, ow_vec mean,
                                             ow_mask is_offset, ow_vec *residue, ow_vec *variance) {
  ow_real length = row.length;
  ow_vec lost = OW_SUM(i, row, ow_load(x, i) - mean) / length;
  ow_vec spread = OW_SUM(i, row, ow_square(ow_load(x, i) - mean - lost)) / length;
  *residue = ow_select(is_offset, lost, *residue);
  *variance = ow_select(is_offset, spread, *variance);
}

OW_KERNEL moments moments_of(ow_row row, const ow_t *x, ow_scalar eps) {
  // Neither sum waits for the other.
  ow_real length = row.length;
  ow_vec mean_square = OW_SUM(i, row, ow_square(ow_load(x, i))) / length;
  row.fetches = false;
  ow_vec mean = OW_SUM(i, row, ow_load(x, i)) / length;
  ow_vec variance = mean_square - mean * mean, residue = {};
  // That is accurate while the mean is under half a standard deviation. The rows of a panel choose
  // one by one, so that their results do not depend on their neighbours.
  ow_mask is_offset = ~(ow_square(mean + mean) < variance);
  if (ow_any((ow_vi32)is_offset)) refine(row, x, mean, is_offset, &residue, &variance);
  ow_vec scale = 1 / ow_sqrt(variance + eps);
  return (moments){mean, scale, residue * scale};
}

OW_KERNEL ow_vec standardise(moments m, ow_vec x) { return ow_fma(x - m.mean, m.scale, -m.shift); }

OW_KERNEL ow_vec load_or(const ow_t *optional, ow_index i, ow_real otherwise) {
  return optional ? ow_load(optional, i) : ow_splat(otherwise);
}

#endif
