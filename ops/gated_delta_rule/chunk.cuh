// What the CUDA modules share. A block is WIDTH x WARPS threads: a column for each lane of a warp,
// and a share of the rows for each warp.
#ifndef OPS_GATED_DELTA_RULE_CHUNK_CUH_
#define OPS_GATED_DELTA_RULE_CHUNK_CUH_

#include "opwright/cuda/custom.cuh"

constexpr int WIDTH = 32, WARPS = 8, ROWS = BT / WARPS;
static_assert(BT == WIDTH);

// Starts a block for each item, or as many as CUDA allows. EACH_ITEM does the rest.
template <class Kernel, class... Args>
void launch_items(ow::Stream &stream, Kernel kernel, int64_t items, int warps, Args... args) {
  const ow::Grid grid = {dim3(unsigned(ow_min_i64(items, INT32_MAX))), dim3(WIDTH, warps)};
  if (items) stream.launch(kernel, grid, items, args...);
}

#define EACH_ITEM(item, items) for (int64_t item = blockIdx.x; item < (items); item += gridDim.x)
#define EACH_OWN_ROW(r, row) \
  _Pragma("unroll") for (int r = 0, row = threadIdx.y * ROWS; r < ROWS; r++, row++)

// Where a head's token is, among the rows of a [B, S, H, ...] array.
OW_DEVICE int64_t token_at(sizes size, int64_t head, int64_t token) {
  const int64_t within = ow::take_digit(head, size.H);
  return (head * size.S + token) * size.H + within;
}

// The strip of columns that an item stands for. It leaves the item's head or chunk.
OW_DEVICE int64_t take_column(int64_t &item, int64_t columns) {
  return ow::take_digit(item, (columns + WIDTH - 1) / WIDTH) * WIDTH + threadIdx.x;
}

// Some columns of a chunk's rows, with zeros past their end.
template <int COLUMNS, int PITCH>
OW_DEVICE void load_tile(float (&tile)[BT][PITCH], const float *rows, int64_t length,
                         int64_t first) {
  EACH_OWN_ROW(r, row) {
#pragma unroll
    for (int c = 0; c < COLUMNS; c += WIDTH) {
      const int64_t column = first + c + threadIdx.x;
      tile[row][c + threadIdx.x] = column < length ? rows[row * length + column] : 0;
    }
  }
}

// Adds this thread's rows of `a` times its column of `b`.
template <int DEPTH>
OW_DEVICE void multiply_add(float (&sums)[ROWS], const float (&a)[BT][DEPTH],
                            const float (&b)[DEPTH][WIDTH]) {
#pragma unroll 16
  for (int k = 0; k < DEPTH; k++) {
    EACH_OWN_ROW(r, row) sums[r] = fmaf(a[row][k], b[k][threadIdx.x], sums[r]);
  }
}

#endif
