// A small matrix product: on one thread, of operands that are in cache, with no packing.
#ifndef OPWRIGHT_GEMM_SMALL_H_
#define OPWRIGHT_GEMM_SMALL_H_

#include "opwright/gemm/tile.h"

// c = a b, or c * beta + a b with a beta for each column. Columns go in whole vectors.
typedef struct {
  int64_t rows, columns, depth;
  const ow_real *a;
  int64_t a_row, a_step;
  const ow_real *b;
  int64_t b_step;
  ow_real *c;
  int64_t c_row;
  const ow_real *beta;
  bool is_lower;  // `a` is zero above its diagonal
} ow_small_product;

OW_INLINE void ow_store_sums(const ow_small_product *m, int64_t row, int64_t column, int rows,
                             int vectors, ow_sums *sums) {
  ow_real *c = m->c + row * m->c_row + column;
  if (m->beta) {
    OW_EACH_SUM(r, v, rows, vectors) {
      const ow_index i = ow_vector_at(v);
      sums->at[r][v] =
          ow_fma(ow_load(c + r * m->c_row, i), ow_load(m->beta + column, i), sums->at[r][v]);
    }
  }
  OW_EACH_SUM(r, v, rows, vectors) ow_store(c + r * m->c_row, ow_vector_at(v), sums->at[r][v]);
}

OW_INLINE void ow_small_tile(const ow_small_product *m, int64_t row, int64_t column, int rows,
                             int vectors, int unroll) {
  const int64_t depth = m->is_lower ? ow_round_up(row + rows, unroll ? unroll : 1) : m->depth;
  const ow_real *a = m->a + row * m->a_row, *b = m->b + column;
  ow_sums sums = ow_sums_zero();
  if (!unroll) ow_multiply_add(&sums, rows, vectors, depth, a, m->a_row, m->a_step, b, m->b_step);
  for (int64_t k = 0; unroll && k < depth; k += unroll) {
    OW_UNROLL
    for (int u = 0; u < unroll; u++, a += m->a_step, b += m->b_step)
      ow_multiply_add(&sums, rows, vectors, 1, a, m->a_row, 0, b, 0);
  }
  ow_store_sums(m, row, column, rows, vectors, &sums);
}

// Four rows still keep the multipliers busy, so eight are done as two fours.
OW_INLINE void ow_small_columns(const ow_small_product *m, int64_t column, int vectors,
                                int unroll) {
  int64_t row = 0;
  for (; row + OW_TILE_ROWS <= m->rows && row + 8 != m->rows; row += OW_TILE_ROWS)
    ow_small_tile(m, row, column, OW_TILE_ROWS, vectors, unroll);
  for (; row + 4 <= m->rows; row += 4) ow_small_tile(m, row, column, 4, vectors, unroll);
  for (; !unroll && row < m->rows; row++) ow_small_tile(m, row, column, 1, vectors, unroll);
}

// `unroll` is a constant. With 0 the sizes are free. Otherwise it must divide 16, and they must be
// multiples of 16, which spares the code for remainders.
OW_INLINE void ow_multiply_small(const ow_small_product *given, int unroll) {
  const ow_small_product m = *given;  // or every store might change it
  const int64_t end = ow_round_up(m.columns, OW_LANES);
  int64_t column = 0;
  OW_UNROLL
  for (int level = __builtin_ctz(OW_TILE_VECTORS); level >= 0; level--) {
    for (; column + (OW_LANES << level) <= end; column += OW_LANES << level)
      ow_small_columns(&m, column, 1 << level, unroll);
    if (unroll && OW_LANES << level <= 16) break;
  }
}

#endif
