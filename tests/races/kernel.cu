#include <stdlib.h>

#include "opwright/cuda/custom.cuh"

__device__ int total_of_all;
__constant__ int ones[2] = {1, 1};

__global__ void sum(const __grid_constant__ ow_tensor x, int64_t count, int *total, bool is_plain) {
  OW_GRID_STRIDE(i, count) {
    if (is_plain) *total += *ow::element<int>(x, i);
    else atomicAdd(total ? total : &total_of_all, *ow::element<int>(x, i));
  }
}

__global__ void scale(const __grid_constant__ ow_tensor x, const __grid_constant__ ow_tensor weight,
                      const __grid_constant__ ow_tensor out, int64_t count, const int *total,
                      bool rewrites_input) {
  __shared__ int offset;
  if (threadIdx.x == 0) offset = *total;
  __syncthreads();
  OW_GRID_STRIDE(i, count) {
    int *own = ow::element<int>(x, i);
    const int value = *own * ones[i % 2];
    *ow::element<int>(out, i) = value * *ow::element<int>(weight, i) + offset;
    if (rewrites_input) *own = value;
  }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *weight,
             const ow_tensor *out) {
  const auto planted = [](const char *bug) { return !strcmp(getenv("PLANTED") ?: "", bug); };
  static int *first_total;
  int *total = stream.zeros<int>(1);
  if (planted("kept_scratch")) total = first_total = first_total ?: total;
  const int64_t count = ow_numel(x);
  stream.launch(sum, ow::grid_for(count, 64), *x, count, total, planted("plain_add"));
  stream.launch(scale, ow::grid_for(count, 64), *x, *weight, *out, count, total,
                planted("input_rewritten"));
}
