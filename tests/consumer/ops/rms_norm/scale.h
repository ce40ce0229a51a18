#include "opwright/kernel.h"

// What brings a row to unit root mean square.
OW_INLINE ow_vec scale_of(ow_row row, const ow_t *x) {
  return 1 / ow_sqrt(OW_SUM(i, row, ow_square(ow_load(x, i))) / (ow_real)row.length + 1e-6f);
}
