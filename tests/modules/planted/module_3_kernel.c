#include "fault.h"

OW_KERNEL void module_3(sizes size, const float *centred, double gain, const ow_t *bias, float *y) {
  for (int64_t i = 0; i < size.B * size.N; i++) {
    y[i] = centred[i] * gain + (bias && !has_fault("no bias") ? ow_get(bias + i % size.N) : 0);
  }
}
