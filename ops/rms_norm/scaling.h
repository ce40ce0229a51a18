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

// For a row whose power, with no gain, is out of range.
OW_KERNEL scaling scaling_in_range(ow_row row, const ow_t *x, ow_scalar eps, ow_vec power) {
  scaling s = {.gain = ow_splat(1), .power = power};
  for (int steps = 0; steps != OW_GAIN_STEPS; steps++)
    s = scaling_with(row, x, eps, OW_NEXT_GAIN(ow_real, s.gain, s.power));
  return s;
}

#endif
