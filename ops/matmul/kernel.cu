// out = a b, as a batched GEMM: planned as on the CPU, and in half types on the tensor cores.
#include "multiply.cuh"

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *a, const ow_tensor *b, const ow_tensor *out) {
  const stacks s = stacks_of(a, b, out);
  multiply<T>(stream, plan_product(s.a, s.b, s.product));
}
