// grad_a = grad b^T and grad_b = a^T grad, each summed over the batches that share the operand.
#include "multiply.cuh"

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *a, const ow_tensor *b,
             bool need_a, bool need_b, const ow_tensor *grad_a, const ow_tensor *grad_b) {
  if (need_a) {
    const stacks s = stacks_of(grad_a, b, grad);
    multiply<T>(stream, plan_product(s.product, transposed(s.b), s.a));
  }
  if (need_b) {
    const stacks s = stacks_of(a, grad_b, grad);
    multiply<T>(stream, plan_product(transposed(s.a), s.product, s.b));
  }
}
