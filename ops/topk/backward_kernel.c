#include "opwright/kernel.h"

OW_KERNEL void kernel(int64_t k, const ow_t *grad, const int64_t *indices, int64_t length,
                      ow_t *out) {
  memset(out, 0, length * sizeof *out);
  for (int64_t j = 0; j < k; j++) {
    if ((uint64_t)indices[j] >= (uint64_t)length)
      ow_raise(OW_VALUE_ERROR, "indices has %lld; supported: from 0 to below length",
               (long long)indices[j]);
    out[indices[j]] = grad[j];
  }
}
