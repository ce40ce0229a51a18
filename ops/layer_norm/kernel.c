// out = (x - mean) / sqrt(variance + eps) * weight + bias. moments.h finds the mean and variance.
// A row whose squares overflow or underflow is multiplied by a gain first: see row_gain.h.
#include "moments.h"

OW_KERNEL void normalise(ow_row row, moments m, const ow_t *x, const ow_t *weight, const ow_t *bias,
                         ow_t *out) {
  if (weight && bias) {
    OW_FOR(i, row, ({
             ow_vec unit = standardise(m, ow_load(x, i));
             ow_store(out, i, ow_fma(unit, ow_load(weight, i), ow_load(bias, i)));
           }));
  } else {
    OW_FOR(i, row, ({
             ow_vec unit = standardise(m, ow_load(x, i));
             ow_store(out, i, ow_fma(unit, load_or(weight, i, 1), load_or(bias, i, 0)));
           }));
  }
}

// Kept apart, so that the usual row pays for no gain.
OW_OUTLINE void with_gain(ow_row row, ow_vec power, const ow_t *x, const ow_t *weight,
                          const ow_t *bias, ow_scalar eps, ow_t *out) {
  normalise(row, moments_in_range(row, x, eps, power), x, weight, bias, out);
}

OW_KERNEL void kernel(ow_row row, const ow_t *x, const ow_t *weight, const ow_t *bias,
                      ow_scalar eps, ow_t *out) {
  moments m = moments_with(row, x, eps, ow_splat(1));
  if (OW_NEEDS_GAIN(m.power)) with_gain(row, m.power, x, weight, bias, eps, out);
  else normalise(row, m, x, weight, bias, out);
}
