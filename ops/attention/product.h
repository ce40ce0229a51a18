// The matrix product of both passes, on operands that are in cache.
#ifndef OPS_ATTENTION_PRODUCT_H_
#define OPS_ATTENTION_PRODUCT_H_

#include "opwright/gemm/small.h"
#include "rows.h"

// A removed key has a weight of zero, which must cancel even an infinity or a NaN. So where the
// other operand has any, the product is told which one holds the weights.
typedef enum { PLAIN, WEIGHTS_IN_A, WEIGHTS_IN_B } guard;

typedef ow_small_product product;

static void multiply_guarded(const product *m, guard guard) {
  for (int64_t row = 0; row < m->rows; row++) {
    for (int64_t column = 0; column < m->columns; column += OW_LANES) {
      ow_vec sum = {};
      for (int64_t k = 0; k < m->depth; k++) {
        const ow_vec a = ow_splat(m->a[row * m->a_row + k * m->a_step]);
        const ow_vec b = get(m->b + k * m->b_step + column);
        sum = ow_select((guard == WEIGHTS_IN_A ? a : b) == 0, sum, ow_fma(a, b, sum));
      }
      ow_store_sums(m, row, column, 1, 1, &(ow_sums){{{sum}}});
    }
  }
}

OW_OUTLINE void multiply(const product *m, guard guard) {
  if (guard) multiply_guarded(m, guard);
  else ow_multiply_small(m, 0);
}

#endif
