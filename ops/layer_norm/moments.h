// A row's mean and variance. They come from the sums of x and of x^2; or, where a large mean would
// make those cancel, from the corrected two-pass algorithm.
#ifndef OPS_LAYER_NORM_MOMENTS_H_
#define OPS_LAYER_NORM_MOMENTS_H_

#include "opwright/kernel.h"
#include "opwright/row_gain.h"

// Those of the row times its gain.
typedef struct {
  ow_vec gain, mean;
  ow_vec power, scale;  // variance + eps, and 1 / sqrt(power)
  ow_vec shift;         // what rounding took from the mean, scaled
} moments;

// In the lanes of `has_large_mean`. Inlined, it would take registers from the loops that every row
// runs.
OW_OUTLINE void two_pass(ow_row row, const ow_t *x, ow_vec gain, ow_mask has_large_mean,
                         ow_vec *mean, ow_vec *residue, ow_vec *variance) {
  ow_real length = row.length;
  ow_vec rough = *mean, lost = OW_SUM(i, row, ow_load(x, i) * gain - rough) / length;
  ow_vec spread = OW_SUM(i, row, ow_square(ow_load(x, i) * gain - rough - lost)) / length;
  // The mean takes what it can hold, so that a constant row has no residue.
  *mean = ow_select(has_large_mean, rough + lost, rough);
  *residue = ow_select(has_large_mean, lost - (*mean - rough), *residue);
  *variance = ow_select(has_large_mean, spread, *variance);
}

OW_KERNEL moments moments_with(ow_row row, const ow_t *x, ow_scalar eps, ow_vec gain) {
  // Neither sum waits for the other.
  ow_real length = row.length;
  ow_vec mean_square = OW_SUM(i, row, ow_square(ow_load(x, i) * gain)) / length;
  row.fetches = false;
  ow_vec mean = OW_SUM(i, row, ow_load(x, i) * gain) / length;
  ow_vec variance = mean_square - mean * mean, residue = {};
  // That is accurate while the mean is under half a standard deviation. The rows of a panel choose
  // one by one, so that their results do not depend on their neighbours.
  ow_mask has_large_mean = ~(ow_square(mean + mean) < variance);
  if (ow_any((ow_vi32)has_large_mean))
    two_pass(row, x, gain, has_large_mean, &mean, &residue, &variance);
  ow_vec power = variance + eps * gain * gain, scale = 1 / ow_sqrt(power);
  return (moments){gain, mean, power, scale, residue * scale};
}

// For a row whose power, with no gain, is out of range.
OW_KERNEL moments moments_in_range(ow_row row, const ow_t *x, ow_scalar eps, ow_vec power) {
  moments m = {.gain = ow_splat(1), .power = power};
  for (int steps = 0; steps != OW_GAIN_STEPS; steps++)
    m = moments_with(row, x, eps, OW_NEXT_GAIN(ow_real, m.gain, m.power));
  // No one gain may suit both a constant row and eps, but its moments are known.
  ow_vec peak = OW_MAX(i, row, ow_load(x, i));
  ow_mask is_constant =
      (OW_SUM(i, row, peak - ow_load(x, i)) == 0) & ~OW_IS_IN_RANGE(ow_real, power);
  m.gain = ow_select(is_constant, ow_splat(1), m.gain);
  m.mean = ow_select(is_constant, peak, m.mean);
  m.scale = ow_select(is_constant, 1 / ow_sqrt(ow_splat(eps)), m.scale);
  m.shift = ow_select(is_constant, ow_splat(0), m.shift);
  return m;
}

OW_KERNEL ow_vec standardise(moments m, ow_vec x) {
  return ow_fma(x * m.gain - m.mean, m.scale, -m.shift);
}

OW_KERNEL ow_vec load_or(const ow_t *optional, ow_index i, ow_real otherwise) {
  return optional ? ow_load(optional, i) : ow_splat(otherwise);
}

#endif
