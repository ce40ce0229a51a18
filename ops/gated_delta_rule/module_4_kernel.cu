#include "chunk.cuh"

// Each lane solves for one column.
__global__ void solver_kernel(int64_t chunks, const float *overlaps, const float *rates,
                              float *solver) {
  __shared__ __align__(16) float a[BT][BT];
  const int lane = threadIdx.x;
  EACH_ITEM(chunk, chunks) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < BT; i++) a[i][lane] = overlaps[(chunk * BT + i) * BT + lane];
    __syncthreads();
    const float rate = rates[chunk * BT + lane];
    float column[BT];
#pragma unroll
    for (int i = 0; i < BT; i++) {
      column[i] = i == lane;
#pragma unroll
      for (int j = 0; j < i; j++) column[i] = fmaf(-a[i][j], column[j], column[i]);
      solver[(chunk * BT + i) * BT + lane] = column[i] * rate;
    }
  }
}

template <class T>
void module_4(ow::Stream &stream, sizes size, const float *overlaps, const float *rates,
              float *solver) {
  launch_items(stream, solver_kernel, size.B * size.H * size.N, 1, overlaps, rates, solver);
}
