// Some columns of one head, within the call's strided tensors.
#ifndef OPS_GATED_DELTA_RULE_HEAD_H_
#define OPS_GATED_DELTA_RULE_HEAD_H_

#include "opwright/kernel.h"

// A row for each token.
typedef struct {
  void *data;
  ow_dtype dtype;
  int64_t stride[2];
} token_rows;

typedef struct {
  token_rows q, k, v, g, beta, output;
  const float *state;  // or NULL
  float *final_state;
  int64_t tokens, key_size, columns, state_pitch;
} head_part;

static token_rows rows_of(const ow_tensor *t, int64_t head) {
  const int64_t step = t->ndim > 3 ? t->stride[3] : 0;
  const int64_t at = head / t->shape[2] * t->stride[0] + head % t->shape[2] * t->stride[2];
  return (token_rows){(char *)t->data + at * t->itemsize, t->dtype, {t->stride[1], step}};
}

static head_part columns_of(head_part part, int64_t first, int64_t most) {
  part.v.data = (ow_t *)part.v.data + first * part.v.stride[1];
  part.output.data = (ow_t *)part.output.data + first * part.output.stride[1];
  part.state = part.state ? part.state + first : NULL;
  part.final_state += first;
  part.columns = ow_min_i64(most, part.columns - first);
  return part;
}

OW_INLINE ow_t *row_at(const token_rows *x, int64_t token) {
  return (ow_t *)x->data + token * x->stride[0];
}

OW_INLINE float gate_at(const token_rows *x, int64_t token) {
  return x->dtype == ow_float32 ? ((const float *)x->data)[token * x->stride[0]]
                                : ow_get(row_at(x, token));
}

// A head's rows lie pages apart, where the processor does not look ahead by itself. One that
// is not aligned reaches into a further cache line.
OW_INLINE void prefetch_token(const token_rows *x, int64_t token, int64_t end, int64_t length) {
  enum { AHEAD = 8 };
  if (token + AHEAD < end) ow_fetch(row_at(x, token + AHEAD), 0, length + 32 / sizeof(ow_t));
}

static void read_tokens(ow_t *to, const token_rows *from, int64_t first, int64_t end,
                        int64_t length) {
  for (int64_t t = first; t < end; t++, to += length) {
    prefetch_token(from, t, end, length);
    ow_copy_2d(to, (int64_t[]){length, 1}, row_at(from, t), from->stride, 1, length, sizeof *to);
  }
}

static void write_tokens(const token_rows *to, const ow_t *from, int64_t first, int64_t end,
                         int64_t length) {
  for (int64_t t = first; t < end; t++, from += length) {
    prefetch_token(to, t, end, length);
    ow_copy_2d(row_at(to, t), to->stride, from, (int64_t[]){length, 1}, 1, length, sizeof *from);
  }
}

#endif
