// out = a b, as a batched GEMM. The operands are read in place, at any strides.
#include "multiply.h"

OW_KERNEL void kernel(const ow_tensor *a, const ow_tensor *b, const ow_tensor *out) {
  // A vector is a stack of one row, or of one column.
  const stacks s = stacks_of(a, b, out);
  // A batch that shares one operand, as under a Linear weight, folds into one larger product.
  const stack_product plan = plan_product(s.a, s.b, s.product);
  // The runtime spreads the products over the threads, and ow_gemm computes each.
  multiply(plan);
}
