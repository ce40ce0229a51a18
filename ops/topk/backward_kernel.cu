#include "opwright/cuda/assert.cuh"
#include "opwright/cuda/whole_rows.cuh"

// Each thread writes only its own places, so of two equal indices the later wins.
template <class T>
OW_KERNEL void kernel(int64_t k, auto grad, auto indices, int64_t length, ow::Line<T> out) {
  constexpr int N = ow::pack_size<T>;
  const int64_t packs = out.step == 1 && ow::is_aligned<N>(out.data) ? length / N : 0;
  OW_ROW_STRIDE(at, packs) ow::store_aligned(out.data + at * N, ow::Pack<ow::real<T>, N>{});
  OW_ROW_STRIDE(at, length - packs * N) out[packs * N + at] = ow::narrow<T>(0);
  __syncthreads();
  for (int64_t j = 0; j < k; j++) {
    OW_DEVICE_ASSERT(uint64_t(indices[j]) < uint64_t(length), "an index is out of range");
    if (uint32_t(indices[j]) % blockDim.x == threadIdx.x) out[indices[j]] = grad[j];
  }
}
