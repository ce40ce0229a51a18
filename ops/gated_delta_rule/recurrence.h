// The rule one token at a time: for decoding, and wherever the chunks met a NaN or an infinity.
#ifndef OPS_GATED_DELTA_RULE_RECURRENCE_H_
#define OPS_GATED_DELTA_RULE_RECURRENCE_H_

#include "head.h"

enum { MOST_VECTORS = 8 };

typedef struct {
  float *query, *key, decay, rate;
  ow_t *row;  // the value, which the output replaces
} token;

// `lanes` of each of `vectors` vectors, from `column` on.
OW_INLINE void step_columns(const head_part *part, token now, const float *before, int64_t column,
                            int vectors, int lanes) {
  const int64_t rows = part->key_size, pitch = part->state_pitch;
  float *after = part->final_state;
  ow_vec updates[MOST_VECTORS] = {}, outputs[MOST_VECTORS] = {};
#define EACH_PIECE(...)                                \
  OW_UNROLL                                            \
  for (int v = 0; v < vectors; v++) {                  \
    const ow_index i = {column + v * OW_LANES, lanes}; \
    __VA_ARGS__;                                       \
  }
  for (int64_t r = 0; r < rows; r++) {
    EACH_PIECE(updates[v] = ow_fma(ow_splat(now.key[r]), ow_load(before + r * pitch, i) * now.decay,
                                   updates[v]));
  }
  EACH_PIECE(updates[v] = (ow_load(now.row, i) - updates[v]) * now.rate);
  for (int64_t r = 0; r < rows; r++) {
    const ow_vec key = ow_splat(now.key[r]), query = ow_splat(now.query[r]);
    EACH_PIECE({
      const ow_vec next = ow_fma(key, updates[v], ow_load(before + r * pitch, i) * now.decay);
      outputs[v] = ow_fma(query, ow_store(after + r * pitch, i, next), outputs[v]);
    });
  }
  EACH_PIECE(ow_store(now.row, i, outputs[v]));
#undef EACH_PIECE
}

// From token `first` to the last. `part.state` is the state before it, and may be the final one.
static void run_recurrent(head_part part, int64_t first) {
  const int64_t rows = part.key_size, columns = part.columns, pitch = part.state_pitch;
  const float scale = 1 / sqrt(rows);
  token now = {ow_scratch(float, rows), ow_scratch(float, rows),
               .row = ow_scratch(ow_t, ow_max_i64(rows, columns))};
  const float *before = part.state;
  if (!before || (first == part.tokens && before != part.final_state)) {
    const int64_t strides[] = {before ? pitch : 0, before != NULL};
    ow_copy_2d(part.final_state, (int64_t[]){pitch, 1}, before ? before : &(float){0}, strides,
               rows, columns, sizeof(float));
    before = part.final_state;
  }
  for (int64_t t = first; t < part.tokens; t++, before = part.final_state) {
    read_tokens(now.row, &part.q, t, t + 1, rows);
    OW_FOR(i, ow_row_of(rows), ow_store(now.query, i, ow_load(now.row, i) * scale));
    read_tokens(now.row, &part.k, t, t + 1, rows);
    OW_FOR(i, ow_row_of(rows), ow_store(now.key, i, ow_load(now.row, i)));
    read_tokens(now.row, &part.v, t, t + 1, columns);
    now.decay = ow_exp(ow_splat(gate_at(&part.g, t)))[0], now.rate = gate_at(&part.beta, t);
    int64_t column = 0;
    for (; column + MOST_VECTORS * OW_LANES <= columns; column += MOST_VECTORS * OW_LANES) {
      step_columns(&part, now, before, column, MOST_VECTORS, OW_LANES);
    }
    for (; column + 2 * OW_LANES <= columns; column += 2 * OW_LANES) {
      step_columns(&part, now, before, column, 2, OW_LANES);
    }
    for (; column < columns; column += OW_LANES) {
      step_columns(&part, now, before, column, 1, ow_min_i64(OW_LANES, columns - column));
    }
    write_tokens(&part.output, now.row, t, t + 1, columns);
  }
}

#endif
