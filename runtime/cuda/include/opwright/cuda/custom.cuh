// What a custom operator's kernel.cu sees: the helpers, and strided tensors as kernel arguments.
#ifndef OPWRIGHT_CUDA_CUSTOM_CUH_
#define OPWRIGHT_CUDA_CUSTOM_CUH_

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/threads.cuh"

namespace ow {

// The `index`th element in row-major order. Take `t` as a `const __grid_constant__` argument, or
// each thread copies it.
template <class T>
OW_DEVICE T *element(const ow_tensor &t, int64_t index) {
  int64_t offset = 0;
  for (int d = t.ndim - 1; d >= 0; d--) offset += take_digit(index, t.shape[d]) * t.stride[d];
  return static_cast<T *>(t.data) + offset;
}

}  // namespace ow

#endif
