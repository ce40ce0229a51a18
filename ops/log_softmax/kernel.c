#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_row row, const ow_t *x, ow_t *out) {
  // Subtracting the peak keeps every exponential at or below 1.
  ow_vec peak = OW_MAX(i, row, ow_load(x, i));
  ow_vec total = OW_SUM(i, row, ow_exp(ow_load(x, i) - peak));
  ow_vec log_total = ow_log(total);
  // Two subtractions: adding the logarithm to a large peak first would round it away.
  OW_FOR(i, row, ow_store(out, i, (ow_load(x, i) - peak) - log_total));
}
