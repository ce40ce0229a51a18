// What takes a row to unit root mean square: x * gain * scale.
#ifndef OPS_RMS_NORM_SCALING_H_
#define OPS_RMS_NORM_SCALING_H_

#include "opwright/kernel.h"
#include "opwright/row_gain.h"

typedef struct {
  ow_vec gain, scale;  // the scale is 1 / sqrt(power)
  ow_vec power;        // mean(x * x) + eps, times the gain's square
} scaling;

OW_KERNEL scaling scaling_with(ow_row row, const ow_t *x, ow_scalar eps, ow_vec gain) {
  ow_vec mean_square = OW_SUM(i, row, ow_square(ow_load(x, i) * gain)) / (ow_real)row.length;
  ow_vec power = mean_square + eps * gain * gain;
  return (scaling){gain, 1 / ow_sqrt(power), power};
}

OW_KERNEL bool needs_gain(scaling s) { return ow_any((ow_vi32)~OW_IS_IN_RANGE(ow_real, s.power)); }

// The rows of a panel that are in range keep a gain of 1, and so their bits.
OW_KERNEL scaling in_range(ow_row row, const ow_t *x, ow_scalar eps, ow_vec power) {
  const ow_vec up = ow_splat(OW_GAIN_STEP(ow_real));
  scaling s = {.gain = ow_splat(1), .power = power};
  for (int steps = 0; steps != OW_GAIN_STEPS; steps++) {
    ow_vec next = s.gain * ow_select(s.power < OW_LEAST_POWER(ow_real), up, 1 / up);
    s = scaling_with(row, x, eps, ow_select(OW_IS_IN_RANGE(ow_real, s.power), s.gain, next));
  }
  return s;
}

#endif
