#include "opwright/kernel.h"

OW_KERNEL void kernel(int64_t length, ow_t *x, ow_random seed) {
  if (ow_random_uniform(seed) < 0.5f) return;
  for (ow_t *a = x, *b = x + length - 1; a < b; a++, b--) {
    const ow_t first = *a;
    *a = *b, *b = first;
  }
}
