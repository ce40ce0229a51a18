#include "scaling.h"

OW_KERNEL void normalise(ow_row row, scaling s, const ow_t *x, const ow_t *weight, ow_t *out) {
  OW_FOR(i, row, ow_store(out, i, ow_load(x, i) * s.gain * s.scale * ow_load(weight, i)));
}

// Kept apart, so that the usual row pays for no gain.
static __attribute__((noinline)) void with_gain(ow_row row, ow_vec power, const ow_t *x,
                                                const ow_t *weight, ow_scalar eps, ow_t *out) {
  normalise(row, in_range(row, x, eps, power), x, weight, out);
}

OW_KERNEL void kernel(ow_row row, const ow_t *x, const ow_t *weight, ow_scalar eps, ow_t *out) {
  scaling s = scaling_with(row, x, eps, ow_splat(1));
  if (needs_gain(s)) with_gain(row, s.power, x, weight, eps, out);
  else normalise(row, s, x, weight, out);
}
