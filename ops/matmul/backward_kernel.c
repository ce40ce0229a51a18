#include "multiply.h"

OW_KERNEL void kernel(const ow_tensor *grad, const ow_tensor *a, const ow_tensor *b, bool need_a,
                      bool need_b, const ow_tensor *grad_a, const ow_tensor *grad_b) {
  if (need_a) multiply(plan_grad_a(stacks_of(grad_a, b, grad)));
  if (need_b) multiply(plan_grad_b(stacks_of(a, grad_b, grad)));
}
