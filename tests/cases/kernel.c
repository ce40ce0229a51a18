#include "opwright/kernel.h"

#include "row.h"

OW_KERNEL void kernel(const ow_tensor *x, double eps, double slope, ow_ints shift,
                      const ow_tensor *out) {
  const int64_t rows = x->shape[0], length = x->shape[1];
  const bool narrow = planted("index_16");
  if (planted("eps_ignored")) eps = 1e-6;
  if (planted("slope_unsigned")) slope = fabs(slope);
  if (planted("width_4096") && length == 4096) eps += 1;
  if (planted("width_5120") && length == 5120) eps += 1;
  if (planted("rows_8192") && rows == 8192) eps += 1;
  if (planted("benchmark_shape") && rows == 40 && length == 3000) eps += 1;
  const int64_t right = shift.items[!planted("first_shift_twice")];
  for (int64_t row = 0; row < rows; row++)
    one_row(x, out, narrow ? (uint16_t)row : row, eps, slope, shift.items[0], right);
}
