// The sizes that the quantised kernels and the bounds on their scratch memory share.
#ifndef OPWRIGHT_GEMM_QUANTIZED_SIZES_H_
#define OPWRIGHT_GEMM_QUANTIZED_SIZES_H_

#include "opwright/quantized.h"

enum {
  BLOCK = OW_QUANTIZED_BLOCK,
  LINE = 64,
  THIN_ROWS = 2,  // beyond these, packing the weights pays
  SPAN = 4096,    // the most weight rows whose results a thread holds, for few rows of x
  MOST_LANES = OW_MOST_VECTOR_BYTES / 4,
  MOST_TILE_ROWS = 6,
  MOST_PANEL_COLUMNS = 2 * MOST_LANES,
};

// A block of x. With weights of 4 bits, its even elements come before its odd ones.
typedef struct {
  int8_t values[BLOCK];
  float scale;
  int32_t correction;  // takes the weights' offset out of a sum of products
} rounded_block;

static inline int64_t blocks_in(int64_t k) { return ow_ceil_div(k, BLOCK); }

// Scales are handled in whole vectors.
static inline int64_t padded_blocks(int64_t k) { return ow_round_up(blocks_in(k), MOST_LANES); }

#endif
