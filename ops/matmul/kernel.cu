#include "multiply.cuh"

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *a, const ow_tensor *b, const ow_tensor *out) {
  multiply<T>(stream, plan_matmul(stacks_of(a, b, out)));
}
