// residual += x, and then x = residual / sqrt(mean(residual^2) + eps) * weight.
#include "scaled.h"

OW_KERNEL void kernel(ow_row row, ow_t *x, ow_t *residual, const ow_t *weight, ow_scalar eps) {
  OW_FOR(i, row, ow_store(residual, i, ow_load(residual, i) + ow_load(x, i)));
  const scaling s = scaling_of(row, residual, eps);
  OW_FOR(i, row, ow_store(x, i, ow_load(residual, i) * s.gain * s.scale * ow_load(weight, i)));
}
