#include "multiply.h"

OW_KERNEL void kernel(const ow_tensor *a, const ow_tensor *b, const ow_tensor *out) {
  multiply(plan_matmul(stacks_of(a, b, out)));
}
