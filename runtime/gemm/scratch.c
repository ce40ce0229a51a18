// The most scratch memory that a product takes. It reads the kernels for their block sizes alone.
#pragma GCC diagnostic ignored "-Wunused-function"
#define OW_DTYPE ow_float32
#define OW_STORED float
#define OW_COMPUTED float
#define OW_FLOATING 1
#define HAS_HALVES 1
#include "kernels/blocked.h"
#include "kernels/thin.h"
#include "opwright/scratch_size.h"

int64_t ow_gemm_scratch_bytes(int64_t side, int64_t k, int64_t real) {
  enum { LINE = 64, TILE = OW_MOST_TILE_BYTES };
  const int64_t thin = FEW_ROWS * (k * real + LINE);

  // In bytes, the widest row of a block; and of one that is deeper than a slab.
  const int64_t deep = ow_min_i64(side * real, MOST_SLAB_BYTES / CHAIN) + TILE + LINE;
  const int64_t row = ow_max_i64(deep, ow_min_i64(side, SMALL_WORK / SET_UP) * real + TILE + LINE);
  const int64_t slab = ow_min_i64((k + 1) * row, MOST_SLAB_BYTES + CHAIN * TILE + row);
  const int64_t packed = GROUP * ow_max_i64(PADDED_CHAIN * real, row);
  const int64_t rows = k > CHAIN ? ow_min_i64(side, BLOCK_ROWS) + OW_TILE_ROWS + 1 : 0;
  return ow_max_i64(thin, slab + packed + ow_max_i64(GROUP * row, rows * deep)) + 3 * LINE;
}
