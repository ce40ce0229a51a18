// out = x / sqrt(mean(x^2) + eps) * weight: one pass for the sum of squares, and one to scale.
// A row whose squares overflow or underflow is multiplied by a gain first: see row_gain.h.
#include "scaling.h"

OW_KERNEL void normalise(ow_row row, scaling s, const ow_t *x, const ow_t *weight, ow_t *out) {
  OW_FOR(i, row, ow_store(out, i, ow_load(x, i) * s.gain * s.scale * ow_load(weight, i)));
}

// Kept apart, so that the usual row pays for no gain.
OW_OUTLINE void with_gain(ow_row row, ow_vec power, const ow_t *x, const ow_t *weight,
                          ow_scalar eps, ow_t *out) {
  normalise(row, scaling_in_range(row, x, eps, power), x, weight, out);
}

OW_KERNEL void kernel(ow_row row, const ow_t *x, const ow_t *weight, ow_scalar eps, ow_t *out) {
  scaling s = scaling_with(row, x, eps, ow_splat(1));
  if (OW_NEEDS_GAIN(s.power)) with_gain(row, s.power, x, weight, eps, out);
  else normalise(row, s, x, weight, out);
}
