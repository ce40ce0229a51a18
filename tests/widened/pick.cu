#include "tests/widened/pick.cuh"

__global__ void pick(const float *x, int64_t n, int64_t *out, unsigned long long *count) {
  OW_GRID_STRIDE(k, n) {
    if (x[k] > 0) out[atomicAdd(count, 1)] = k;
  }
}

void pick_positive(ow::Stream &stream, const float *x, int64_t n, int64_t *out, int64_t *count) {
  stream.launch(pick, ow::grid_for(n), x, n, out, reinterpret_cast<unsigned long long *>(count));
}
