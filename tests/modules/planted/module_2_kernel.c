#include "fault.h"

OW_KERNEL void module_2(sizes size, const ow_t *x, const float *total, float *centred) {
  const int64_t count = size.B * size.N + has_fault("overrun") - has_fault("tail unwritten");
  const int64_t length = size.N + has_fault("wrong divisor");
  const float offset = has_fault("small offset") ? 5e-5f : 0;
  for (int64_t i = 0; i < count; i++)
    centred[i] = ow_get(x + i) - total[i / size.N] / length + offset;
}
