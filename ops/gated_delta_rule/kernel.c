// The gated delta rule. For each token, with S a head's K x V state:
//
//   S *= exp(g);   S += k^T (beta (v - k S));   output = q S / sqrt(K)
//
// Most tokens go in chunks of BT, in the WY form, where a chunk is one triangular solve and some
// matrix products. module_interfaces.yaml has the formulas, and run_modules calls the six modules
// that compute them. recurrence.h is the rule as written, for decoding and as the fallback.
//
// The columns of S are independent, so threads take heads, or parts of their columns. Each goes
// through all the modules a slab of tokens at a time, so that what they pass on stays in cache.
#include "bounds.h"
#include "recurrence.h"
#include "underflow.h"

enum { SLAB = 4 * BT, GROUP = 16 };

// What a task takes is released when it ends.
OW_KERNEL void in_own_scratch(ow_task task, void *context) { ow_parallel_for(1, 1, task, context); }

typedef struct {
  const head_part *part;
  int64_t first, end;
  const float *before;  // the state, row-major; or NULL
  float *after;
  float *redo;  // for each column, NaN if it must be redone a token at a time
} slab;

static void run_chunked(void *context, int64_t begin, int64_t end) {
  const slab *s = context;
  const head_part *part = s->part;
  const int64_t count = s->end - s->first, rows = part->key_size, columns = part->columns;
  ow_t *q = ow_scratch(ow_t, count * rows), *k = ow_scratch(ow_t, count * rows);
  ow_t *v = ow_scratch(ow_t, count * columns), *output = ow_scratch(ow_t, count * columns);
  float g[SLAB], beta[SLAB];
  read_tokens(q, &part->q, s->first, s->end, rows);
  read_tokens(k, &part->k, s->first, s->end, rows);
  read_tokens(v, &part->v, s->first, s->end, columns);
  for (int64_t t = 0; t < count; t++) {
    g[t] = gate_at(&part->g, s->first + t), beta[t] = gate_at(&part->beta, s->first + t);
  }
  const sizes size = sizes_of(1, count, 1, rows, columns);
  if (decays_strongly(g, count)) mark_decayed(size, k, v, g, beta, s->before, s->redo);
  run_modules(size, q, k, v, g, beta, s->before, output, s->after);
  write_tokens(&part->output, output, s->first, s->end, columns);
  for (const ow_t *row = output; row < output + count * columns; row += columns) {
    OW_FOR(i, ow_row_of(columns), ow_store(s->redo, i, ow_load(s->redo, i) + ow_load(row, i) * 0));
  }
}

static void run_part(void *context, int64_t begin, int64_t end) {
  const head_part part = *(head_part *)context;
  const int64_t rest = part.tokens % BT,
                chunked = part.tokens - (rest < FEWEST_IN_A_CHUNK ? rest : 0);
  if (!chunked) return run_recurrent(part, 0);
  const int64_t rows = part.key_size, columns = part.columns;
  const int64_t dense[] = {columns, 1}, spread[] = {part.state_pitch, 1};
  slab s = {&part, .before = part.state, part.final_state, ow_scratch(float, columns)};
  memset(s.redo, 0, columns * sizeof(float));
  const bool is_shared = columns != part.state_pitch;
  if (is_shared) s.after = ow_scratch(float, rows *columns);
  if (is_shared && part.state) {
    ow_copy_2d(s.after, dense, part.state, spread, rows, columns, sizeof(float));
    s.before = s.after;
  }
  for (; s.first < chunked; s.first = s.end, s.before = s.after) {
    s.end = ow_min_i64(s.first + SLAB, chunked);
    in_own_scratch(run_chunked, &s);
  }
  if (is_shared) ow_copy_2d(part.final_state, spread, s.after, dense, rows, columns, sizeof(float));
  head_part later = part;
  later.state = part.final_state;
  run_recurrent(later, chunked);

  // A chunk spreads a NaN to the tokens before it, and loses what underflows. Columns are redone in
  // fixed groups, so that no result depends on how threads share a head.
  for (int64_t column = 0; column < columns; column++) {
    if (s.redo[column] == 0) continue;
    run_recurrent(columns_of(part, column - column % GROUP, GROUP), 0);
    column |= GROUP - 1;
  }
}

typedef struct {
  const ow_tensor *q, *k, *v, *g, *beta, *output;
  const float *state;
  float *final_state;
  int64_t parts, width;  // how each head's columns are shared
} job;

static void run_parts(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const int64_t rows = j->q->shape[3], columns = j->v->shape[3];
  for (int64_t index = begin; index < end; index++) {
    const int64_t head = index / j->parts, at = head * rows * columns;
    head_part whole = {rows_of(j->q, head),
                       rows_of(j->k, head),
                       rows_of(j->v, head),
                       rows_of(j->g, head),
                       rows_of(j->beta, head),
                       rows_of(j->output, head),
                       j->state ? j->state + at : NULL,
                       j->final_state + at,
                       j->q->shape[1],
                       rows,
                       columns,
                       columns};
    whole = columns_of(whole, index % j->parts * j->width, j->width);
    in_own_scratch(run_part, &whole);
  }
}

OW_KERNEL void kernel(const ow_tensor *q, const ow_tensor *k, const ow_tensor *v,
                      const ow_tensor *g, const ow_tensor *beta, const ow_tensor *state,
                      const ow_tensor *output, const ow_tensor *final_state) {
  const int64_t heads = q->shape[0] * q->shape[2], columns = v->shape[3];
  if (!heads || !columns) return;
  const ow_tensor last =
      ow_is_contiguous(final_state) ? *final_state : ow_scratch_like(final_state);
  job j = {q, k, v, g, beta, output, state ? ow_contiguous(state).data : NULL, last.data};
  // Each part repeats the modules before the scan, so a head is shared only if threads would idle.
  j.width = ow_round_up(ow_ceil_div(columns, ow_ceil_div(ow_num_threads(), heads)), 2 * GROUP);
  j.parts = ow_ceil_div(columns, j.width);
  const int64_t work = 1 + q->shape[1] * q->shape[3] * j.width;
  ow_parallel_for(heads * j.parts, ow_ceil_div(1 << 15, work), run_parts, &j);
  if (last.data != final_state->data) ow_copy(final_state, &last);
}
