// The arithmetic of a chunk on the CPU, on float32 rows that are whole vectors and in cache.
#ifndef OPS_GATED_DELTA_RULE_CHUNK_H_
#define OPS_GATED_DELTA_RULE_CHUNK_H_

#include "opwright/gemm/small.h"

#define EACH_VECTOR(i, length) \
  for (ow_index i = {0, OW_LANES}; i.offset < (length); i.offset += OW_LANES)

// What is under 2^-52 becomes zero. Products of several such would be denormal, which is very slow
// on some processors.
OW_INLINE ow_vec flush_to_zero(ow_vec x) { return ow_select(ow_abs(x) < 0x1p-52f, ow_splat(0), x); }

OW_INLINE ow_vec decay_of(ow_vec log) {
  return flush_to_zero(ow_exp(ow_select(log < -40, ow_splat(-40), log)));
}

typedef ow_small_product product;  // whose sizes here are all multiples of 16

OW_OUTLINE void multiply(const product *m) { ow_multiply_small(m, 2); }

#endif
