// The arithmetic of a chunk on the CPU, on float32 rows that are whole vectors and in cache.
#ifndef OPS_GATED_DELTA_RULE_CHUNK_H_
#define OPS_GATED_DELTA_RULE_CHUNK_H_

#include "opwright/gemm/tile.h"

#define EACH_VECTOR(i, length) \
  for (ow_index i = {0, OW_LANES}; i.offset < (length); i.offset += OW_LANES)

// What is under 2^-52 becomes zero. Products of several such would be denormal, which is very slow
// on some processors.
OW_INLINE ow_vec flushed(ow_vec x) { return ow_select(ow_abs(x) < 0x1p-52f, ow_splat(0), x); }

OW_INLINE ow_vec decay_of(ow_vec log) {
  return flushed(ow_exp(ow_select(log < -40, ow_splat(-40), log)));
}

// c = a b, or c * *kept + a b. The rows and the columns are multiples of 16.
typedef struct {
  int64_t rows, columns, depth;
  const float *a;
  int64_t a_row, a_step;
  const float *b;
  int64_t b_step;
  float *c;
  int64_t c_row;
  const float *kept;
  bool is_lower;  // `a` is zero above its diagonal
} product;

OW_INLINE void product_tile(const product *m, int64_t row, int64_t column, int rows, int vectors,
                            int unroll) {
  const int64_t depth = m->is_lower ? ow_round_up(row + rows, unroll) : m->depth;
  const float *a = m->a + row * m->a_row, *b = m->b + column;
  ow_sums sums = ow_sums_zero();
  for (int64_t k = 0; k < depth; k += unroll) {
    OW_UNROLL
    for (int u = 0; u < unroll; u++, a += m->a_step, b += m->b_step) {
      ow_multiply_add(&sums, rows, vectors, 1, a, m->a_row, 0, b, 0);
    }
  }
  float *c = m->c + row * m->c_row + column;
  if (m->kept) {
    const ow_vec kept = ow_splat(*m->kept);
    OW_EACH_SUM(r, v, rows, vectors) {
      sums.at[r][v] = ow_fma(ow_load(c + r * m->c_row, ow_vector_at(v)), kept, sums.at[r][v]);
    }
  }
  OW_EACH_SUM(r, v, rows, vectors) ow_store(c + r * m->c_row, ow_vector_at(v), sums.at[r][v]);
}

// Any even number of rows from 4 is sixes, and then at most two fours.
OW_INLINE void product_strip(const product *m, int64_t column, int vectors, int unroll) {
  const int64_t fours = m->rows % 6 ? (m->rows % 6 == 4 ? 4 : 8) : 0;
  int64_t row = 0;
  for (; row < m->rows - fours; row += 6) product_tile(m, row, column, 6, vectors, unroll);
  for (; row < m->rows; row += 4) product_tile(m, row, column, 4, vectors, unroll);
}

// `unroll` is a constant that divides 16.
OW_INLINE void multiply_unrolled(const product *given, int unroll) {
  const product m = *given;  // or every store might change it
  int64_t column = 0;
  for (; column + OW_TILE_COLUMNS <= m.columns; column += OW_TILE_COLUMNS) {
    product_strip(&m, column, OW_TILE_VECTORS, unroll);
  }
#if OW_VECTOR_BYTES == 64
  if (column + 32 <= m.columns) product_strip(&m, column, 2, unroll), column += 32;
  if (column < m.columns) product_strip(&m, column, 1, unroll);
#endif
}

static __attribute__((noinline, unused)) void multiply(const product *m) {
  multiply_unrolled(m, 2);
}

#endif
