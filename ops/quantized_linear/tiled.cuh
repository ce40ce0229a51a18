// Many rows of x: four warps compute a tile of the result on the tensor cores, a quarter each. One
// mma sums one block, so its integers are scaled straight away.
#ifndef OPS_QUANTIZED_LINEAR_TILED_CUH_
#define OPS_QUANTIZED_LINEAR_TILED_CUH_

#include "operands.cuh"
#include "opwright/cuda/mma.cuh"

constexpr int TILE = 64, THREADS = 128;
constexpr int DEPTH = THREADS / TILE;  // in blocks: each thread fetches one of each operand

// A tile's rows of one operand. The odd pitch spreads eight rows over all the banks.
struct Stage {
  uint4 bytes[TILE][2 * DEPTH + 1];
  float scales[DEPTH][TILE];
};

// What a thread has fetched for a Stage: zeros, beyond the operand.
struct Fetched {
  Block block;
  float scale;

  OW_DEVICE void put(Stage &stage) const {
    const int row = threadIdx.x / DEPTH, depth = threadIdx.x % DEPTH;
    stage.bytes[row][2 * depth] = block.halves[0];
    stage.bytes[row][2 * depth + 1] = block.halves[1];
    stage.scales[depth][row] = scale;
  }
};

// Adds one block to the warp's 32 x 32 totals, which start at `top` and `left` in the tile.
template <int BITS>
OW_DEVICE void add_block(float (&totals)[2][4][4], const Stage &x, const Stage &w, int depth,
                         int top, int left) {
  const int lane = threadIdx.x % 32;
  unsigned a[2][4], b[2][4];
#pragma unroll
  for (int i = 0; i < 2; i++) {
    ow::load_matrices(a[i], &x.bytes[top + 16 * i + lane % 16][2 * depth + lane / 16]);
    ow::load_matrices(b[i], &w.bytes[left + 16 * i + lane % 16][2 * depth + lane / 16]);
  }
#pragma unroll
  for (int i = 0; i < 2; i++) {
#pragma unroll
    for (int j = 0; j < 4; j++) {
      int sums[4] = {};
      ow::mma<int8_t>(sums, a[i], b[j / 2][j % 2], b[j / 2][j % 2 + 2]);
#pragma unroll
      for (int e = 0; e < 4; e++) {
        const float scale = w.scales[depth][left + 8 * j + lane % 4 * 2 + e % 2] *
                            x.scales[depth][top + 16 * i + e / 2 * 8 + lane / 4];
        totals[i][j][e] = fmaf(sums[e] / GAIN<BITS>, scale, totals[i][j][e]);
      }
    }
  }
}

template <class T, int BITS>
__global__ void __launch_bounds__(THREADS) multiply_tiles(const __grid_constant__ Product<T> p) {
  __shared__ Stage x_stage, w_stage;
  // Neighbouring thread blocks share their weights.
  int64_t tile = blockIdx.x;
  const int64_t first_row = ow::take_digit(tile, (p.m + TILE - 1) / TILE) * TILE;
  const int64_t first_column = tile * TILE;
  const int lane = threadIdx.x % 32, top = threadIdx.x / 64 * 32, left = threadIdx.x / 32 % 2 * 32;

  Fetched x, w;
  const auto fetch = [&](int64_t first_block) {
    const int64_t row = first_row + threadIdx.x / DEPTH,
                  column = first_column + threadIdx.x / DEPTH;
    const int64_t block = first_block + threadIdx.x % DEPTH;
    x = w = {};
    if (block >= p.blocks) return;
    if (row < p.m) x = {p.x_block(row, block), p.steps[row * p.blocks + block]};
    if (column < p.n) w = {weight_block<BITS>(p, column, block), p.scale(column, block)};
  };

  float totals[2][4][4] = {};
  fetch(0);
  for (int64_t block = 0; block < p.blocks; block += DEPTH) {
    x.put(x_stage), w.put(w_stage);
    __syncthreads();
    fetch(block + DEPTH);  // it is under way during the products
    if (first_row + top < p.m && first_column + left < p.n) {
#pragma unroll
      for (int depth = 0; depth < DEPTH; depth++)
        add_block<BITS>(totals, x_stage, w_stage, depth, top, left);
    }
    __syncthreads();
  }
#pragma unroll
  for (int at = 0; at < 32; at++) {
    const int i = at / 16, j = at / 4 % 4, e = at % 4;
    const int64_t row = first_row + top + 16 * i + e / 2 * 8 + lane / 4;
    const int64_t column = first_column + left + 8 * j + lane % 4 * 2 + e % 2;
    if (row < p.m && column < p.n) p.store(row, column, totals[i][j][e]);
  }
}

#endif
