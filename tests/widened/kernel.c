#include "opwright/kernel.h"

#include "tests/widened/halve.h"

OW_KERNEL void kernel(ow_vec *x, ow_vec y, ow_vec *before) {
  *before = *x;
  *x = HALVE(*x) - y;
}
