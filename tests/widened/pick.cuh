#include <cuda_runtime.h>
#include <stdint.h>

void pick_positive(cudaStream_t stream, const float *x, int64_t n, int64_t *out, int64_t *count);
