#include "opwright/kernel.h"

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *out) { ow_copy(out, x); }
