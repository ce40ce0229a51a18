#include "fault.h"

OW_KERNEL void module_1(sizes size, const ow_t *x, double *total) {
  for (int64_t row = 0; row < size.B; row++) {
    for (int64_t i = has_fault("first element skipped"); i < size.N; i++) {
      total[row] += ow_get(x + row * size.N + i);
      if (has_fault("narrowed")) total[row] = (float)total[row];
    }
  }
}
