// From finished sums to the result: the bias, the activation and the one rounding.
#ifndef OPWRIGHT_RUNTIME_GEMM_KERNELS_EPILOGUE_H_
#define OPWRIGHT_RUNTIME_GEMM_KERNELS_EPILOGUE_H_

#include "elements.h"

// The same sums, as the product of the transposes.
static ow_product transposed_product(const ow_product *p) {
  return (ow_product){p->n,
                      p->m,
                      p->k,
                      ow_transposed(p->b),
                      ow_transposed(p->a),
                      ow_transposed(p->c),
                      ow_transposed(p->bias),
                      p->activation};
}

static void activate(ow_activation how, ow_real *x, int64_t count) {
  for (int64_t at = 0; at < count; at += OW_LANES) {
    const ow_index i = lanes_at(at, count);
    const ow_vec v = ow_load(x, i);
    ow_store(x, i,
             how == OW_RELU   ? ow_max(v, ow_splat(0))
             : how == OW_GELU ? ow_gelu(v)
             : how == OW_SILU ? ow_silu(v)
                              : ow_gelu_tanh(v));
  }
}

// `sums` holds `count` elements of one row of the product, and may be that very part of c.
static void finish_row(const ow_product *p, int64_t row, int64_t column, ow_real *sums,
                       int64_t count) {
  enum { PIECE = 256 };
  for (int64_t at = 0; p->bias.data && at < count; at += PIECE) {
    const ow_matrix part = submatrix(p->bias, row, column + at);
    const int64_t length = ow_min_i64(PIECE, count - at);
    ow_real bias[PIECE];
    read_row(bias, &part, 0, part.column ? length : 1);
    OW_FOR(i, ow_row_of(length),
           ow_accumulate(sums + at, i, part.column ? ow_load(bias, i) : ow_splat(bias[0])));
  }
  if (p->activation) activate(p->activation, sums, count);
  const ow_matrix c = submatrix(p->c, row, column);
  if (c.data != sums) write_row(&c, 0, sums, count);
}

#endif
