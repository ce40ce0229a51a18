// A file that knows nothing of Opwright.
#include "tests/widened/pick.cuh"

static __global__ void pick(const float *x, int64_t n, int64_t *out, unsigned long long *count) {
  const int64_t k = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (k < n && x[k] > 0) out[atomicAdd(count, 1)] = k;
}

void pick_positive(cudaStream_t stream, const float *x, int64_t n, int64_t *out, int64_t *count) {
  pick<<<(n + 255) / 256, 256, 0, stream>>>(x, n, out,
                                            reinterpret_cast<unsigned long long *>(count));
}
