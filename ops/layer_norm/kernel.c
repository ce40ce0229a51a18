#include "moments.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, const ow_t *weight, const ow_t *bias,
                      ow_scalar eps, ow_t *out) {
  moments m = moments_of(row, x, eps);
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
