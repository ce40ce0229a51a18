#include "opwright/kernel.h"
#include "tests/widened/sign.h"

// From the last to the first.
OW_KERNEL int64_t kernel(const ow_tensor *x, const ow_tensor *out) {
  int64_t count = 0;
  for (int64_t k = ow_numel(x); k--;) {
    if (is_positive(((const ow_t *)x->data)[k])) ((int64_t *)out->data)[count++] = k;
  }
  return count;
}
