// A row's mean and variance, without cancellation when the mean is large.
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

// Works from the deviations, in the lanes of `is_offset`. Inlined, it would take registers from the
// loops that every row runs.
static __attribute__((noinline)) void refine(ow_row row, const ow_t *x, ow_vec gain,
                                             ow_mask is_offset, ow_vec *mean, ow_vec *residue,
                                             ow_vec *variance) {
  ow_real length = row.length;
  ow_vec rough = *mean, lost = OW_SUM(i, row, ow_load(x, i) * gain - rough) / length;
  ow_vec spread = OW_SUM(i, row, ow_square(ow_load(x, i) * gain - rough - lost)) / length;
  // The mean takes what it can hold, so that a constant row has no residue.
  *mean = ow_select(is_offset, rough + lost, rough);
  *residue = ow_select(is_offset, lost - (*mean - rough), *residue);
  *variance = ow_select(is_offset, spread, *variance);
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
  ow_mask is_offset = ~(ow_square(mean + mean) < variance);
  if (ow_any((ow_vi32)is_offset)) refine(row, x, gain, is_offset, &mean, &residue, &variance);
  ow_vec power = variance + eps * gain * gain, scale = 1 / ow_sqrt(power);
  return (moments){gain, mean, power, scale, residue * scale};
}

OW_KERNEL bool needs_gain(moments m) { return ow_any((ow_vi32)~OW_IS_IN_RANGE(ow_real, m.power)); }

// The rows of a panel that are in range keep a gain of 1, and so their bits.
OW_KERNEL moments in_range(ow_row row, const ow_t *x, ow_scalar eps, ow_vec power) {
  const ow_vec one = ow_splat(1), up = ow_splat(OW_GAIN_STEP(ow_real));
  moments m = {.gain = one, .power = power};
  for (int steps = 0; steps != OW_GAIN_STEPS; steps++) {
    ow_vec next = m.gain * ow_select(m.power < OW_LEAST_POWER(ow_real), up, 1 / up);
    m = moments_with(row, x, eps, ow_select(OW_IS_IN_RANGE(ow_real, m.power), m.gain, next));
  }
  // No one gain may suit both a constant row and eps, but its moments are known.
  ow_vec peak = OW_MAX(i, row, ow_load(x, i));
  ow_mask is_flat = (OW_SUM(i, row, peak - ow_load(x, i)) == 0) & ~OW_IS_IN_RANGE(ow_real, power);
  m.gain = ow_select(is_flat, one, m.gain);
  m.mean = ow_select(is_flat, peak, m.mean);
  m.scale = ow_select(is_flat, 1 / ow_sqrt(ow_splat(eps)), m.scale);
  m.shift = ow_select(is_flat, ow_splat(0), m.shift);
  return m;
}

OW_KERNEL ow_vec standardise(moments m, ow_vec x) {
  return ow_fma(x * m.gain - m.mean, m.scale, -m.shift);
}

OW_KERNEL ow_vec load_or(const ow_t *optional, ow_index i, ow_real otherwise) {
  return optional ? ow_load(optional, i) : ow_splat(otherwise);
}

#endif
