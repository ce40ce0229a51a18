#include "opwright/cuda/assert.cuh"
#include "opwright/cuda/whole_rows.cuh"

// Each thread writes only its own places, so of two equal indices the later wins.
template <class T>
OW_KERNEL void kernel(int64_t k, auto grad, auto indices, int64_t length, ow::Line<T> out) {
  OW_ROW_STRIDE(at, length) out[at] = ow::narrow<T>(0);
  for (int64_t j = 0; j < k; j++) {
    OW_DEVICE_ASSERT(uint64_t(indices[j]) < uint64_t(length), "an index is out of range");
    if (uint32_t(indices[j]) % blockDim.x == threadIdx.x) out[indices[j]] = grad[j];
  }
}
