#include "bounds.h"
#include "chunk.cuh"

__global__ void log_decays_kernel(int64_t chunks, sizes size, const float *g, double *since_start,
                                  double *between) {
  __shared__ double sums[BT];
  const int j = threadIdx.x;
  EACH_ITEM(chunk, chunks) {
    int64_t head = chunk;
    const int64_t token = ow::take_digit(head, size.N) * BT + j;
    const double log = token < size.S ? g[token_at(size, head, token)] : 0;
    sums[j] = log < LOWEST_LOG_DECAY ? LOWEST_LOG_DECAY : log;
    __syncthreads();
    double own = 0;
    for (int i = 0; i <= j; i++) own += sums[i];
    __syncthreads();
    since_start[chunk * BT + j] = sums[j] = own;
    __syncthreads();
    for (int i = j + 1; i < BT; i++) between[(chunk * BT + i) * BT + j] = sums[i] - own;
    __syncthreads();
  }
}

template <class T>
void module_1(ow::Stream &stream, sizes size, const float *g, double *since_start,
              double *between) {
  launch_items(stream, log_decays_kernel, size.B * size.H * size.N, 1, size, g, since_start,
               between);
}
