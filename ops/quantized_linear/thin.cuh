// Few rows of x: a warp streams one row of weights, a block for each lane.
#ifndef OPS_QUANTIZED_LINEAR_THIN_CUH_
#define OPS_QUANTIZED_LINEAR_THIN_CUH_

#include "operands.cuh"

constexpr int THIN_ROWS = 4;

OW_DEVICE int dot(uint4 a, uint4 b, int sum) {
  sum = __dp4a(int(a.y), int(b.y), __dp4a(int(a.x), int(b.x), sum));
  return __dp4a(int(a.w), int(b.w), __dp4a(int(a.z), int(b.z), sum));
}

template <class T, int BITS>
__global__ void multiply_thin(const __grid_constant__ Product<T> p) {
  OW_GRID_STRIDE(i, p.n * 32) {
    const int64_t column = i / 32;
    const int lane = threadIdx.x % 32;
    float totals[THIN_ROWS] = {};
    for (int64_t block = lane; block < p.blocks; block += 32) {
      const Block w = weight_block<BITS>(p, column, block);
      const float scale = p.scale(column, block);
#pragma unroll
      for (int row = 0; row < THIN_ROWS; row++) {
        if (row >= p.m) break;
        const Block x = p.x_block(row, block);
        const int sum = dot(w.halves[1], x.halves[1], dot(w.halves[0], x.halves[0], 0));
        totals[row] = fmaf(sum / GAIN<BITS>, scale * p.steps[row * p.blocks + block], totals[row]);
      }
    }
#pragma unroll
    for (int row = 0; row < THIN_ROWS; row++) {
      if (row >= p.m) break;
      const float total = ow::warp_reduce(totals[row], ow::Sum());
      if (lane == 0) p.store(row, column, total);
    }
  }
}

#endif
