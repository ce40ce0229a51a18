#include "opwright/kernel.h"

OW_KERNEL void kernel(const ow_tensor *x) {
  ow_t *data = x->data;
  for (int64_t k = 0; k < ow_numel(x); k++) data[k] ^= k;
}
