#include "opwright/cuda/assert.cuh"
#include "opwright/cuda/whole_rows.cuh"

template <class T>
OW_KERNEL void kernel(int64_t k, auto grad, auto indices, int64_t length, ow::Line<T> out) {
  OW_ROW_STRIDE(at, length) out[at] = ow::narrow<T>(0);
  __syncthreads();
  OW_ROW_STRIDE(j, k) {
    OW_DEVICE_ASSERT(uint64_t(indices[j]) < uint64_t(length), "an index is out of range");
    out[indices[j]] = grad[j];
  }
}
