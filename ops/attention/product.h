// The one matrix product of both passes, on operands that are in cache.
#ifndef OPS_ATTENTION_PRODUCT_H_
#define OPS_ATTENTION_PRODUCT_H_

#include "rows.h"

// A removed key has a weight of zero, which must cancel even an infinity or a NaN. So where the
// other operand has any, the product is told which one holds the weights.
typedef enum { PLAIN, WEIGHTS_IN_A, WEIGHTS_IN_B } guard;

// c = a b, or c * kept + a b with a factor for each column. Columns go in whole vectors.
typedef struct {
  int64_t rows, columns, depth;
  const ow_real *a;
  int64_t a_row, a_step;
  const ow_real *b;
  int64_t b_step;
  ow_real *c;
  int64_t c_row;
  const ow_real *kept;
  guard guard;
} product;

OW_INLINE void store_sums(const product *m, int64_t row, int64_t column, int rows, int vectors,
                          ow_sums *sums) {
  ow_real *c = m->c + row * m->c_row + column;
  if (m->kept) {
    OW_EACH_SUM(r, v, rows, vectors) {
      const ow_vec kept = get(m->kept + column + v * OW_LANES);
      sums->at[r][v] = ow_fma(get(c + r * m->c_row + v * OW_LANES), kept, sums->at[r][v]);
    }
  }
  OW_EACH_SUM(r, v, rows, vectors) put(c + r * m->c_row + v * OW_LANES, sums->at[r][v]);
}

OW_INLINE void multiply_tile(const product *m, int64_t row, int64_t column, int rows, int vectors) {
  ow_sums sums = ow_sums_zero();
  ow_multiply_add(&sums, rows, vectors, m->depth, m->a + row * m->a_row, m->a_row, m->a_step,
                  m->b + column, m->b_step);
  store_sums(m, row, column, rows, vectors, &sums);
}

// Four rows still keep the multipliers busy, so eight are done as two fours.
OW_INLINE void multiply_columns(const product *m, int64_t column, int vectors) {
  int64_t row = 0;
  for (; row + OW_TILE_ROWS <= m->rows && row + 8 != m->rows; row += OW_TILE_ROWS) {
    multiply_tile(m, row, column, OW_TILE_ROWS, vectors);
  }
  for (; row + 4 <= m->rows; row += 4) multiply_tile(m, row, column, 4, vectors);
  for (; row < m->rows; row++) multiply_tile(m, row, column, 1, vectors);
}

static void multiply_guarded(const product *m) {
  for (int64_t row = 0; row < m->rows; row++) {
    for (int64_t column = 0; column < m->columns; column += OW_LANES) {
      ow_vec sum = {};
      for (int64_t k = 0; k < m->depth; k++) {
        const ow_vec a = ow_splat(m->a[row * m->a_row + k * m->a_step]);
        const ow_vec b = get(m->b + k * m->b_step + column);
        sum = ow_select((m->guard == WEIGHTS_IN_A ? a : b) == 0, sum, ow_fma(a, b, sum));
      }
      store_sums(m, row, column, 1, 1, &(ow_sums){{{sum}}});
    }
  }
}

static __attribute__((noinline)) void multiply(const product *given) {
  if (given->guard) return multiply_guarded(given);
  const product m = *given;  // or every store might change it
  const int64_t end = ow_round_up(m.columns, OW_LANES);
  int64_t column = 0;
  OW_UNROLL
  for (int level = __builtin_ctz(OW_TILE_VECTORS); level >= 0; level--) {
    for (; column + (OW_LANES << level) <= end; column += OW_LANES << level) {
      multiply_columns(&m, column, 1 << level);
    }
  }
}

#endif
