// What takes any row to unit root mean square.
#include "ops/rms_norm/scaling.h"

// Kept apart, since it is seldom needed.
OW_OUTLINE scaling with_gain(ow_row row, const ow_t *x, ow_scalar eps, ow_vec power) {
  return scaling_in_range(row, x, eps, power);
}

OW_KERNEL scaling scaling_of(ow_row row, const ow_t *x, ow_scalar eps) {
  const scaling s = scaling_with(row, x, eps, ow_splat(1));
  return OW_NEEDS_GAIN(s.power) ? with_gain(row, x, eps, s.power) : s;
}
