#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, ow_t *out) {
  // Subtracting the peak keeps every exponential at or below 1.
  ow_vec peak = OW_MAX(i, row, ow_load(x, i));
  ow_real *weights = row.scratch;
  ow_vec total = OW_SUM(i, row, ow_store(weights, i, ow_exp(ow_load(x, i) - peak)));
  ow_vec scale = 1 / total;
  OW_FOR(i, row, ow_store(out, i, ow_load(weights, i) * scale));
}
