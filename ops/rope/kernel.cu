// Rotary position embedding, as in kernel.c. rotate.cuh has it together with its transpose.
#include "rotate.cuh"

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *cos, const ow_tensor *sin,
             const ow_tensor *out) {
  rotate<T, false>(stream, *x, as_heads(cos), as_heads(sin), *out);
}
