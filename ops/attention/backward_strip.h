// A strip of queries against all keys: its weights, its scores' gradients, and its part of grad_q.
//
// The forward pass saves nothing, and a score's gradient needs its whole row. Keeping a strip's
// tiles until its online softmax is complete spares computing the scores a second time.
#ifndef OPS_ATTENTION_BACKWARD_STRIP_H_
#define OPS_ATTENTION_BACKWARD_STRIP_H_

#include "panel.h"

enum { STRIP = 64, PANELS = STRIP / PANEL, PITCH = STRIP + LINE };

// A group's keys and values, in working memory.
typedef struct {
  ow_real *keys, *values;
  bool *is_finite;  // for each tile of keys
  const ow_real *ones;
} operands;

// What recompute_softmax leaves of each tile.
typedef struct {
  int64_t count, counts[PANELS];  // the keys that were scored, by any panel and by each
  ow_real peak[STRIP];
} tile_record;

typedef struct {
  int64_t first, count, tiles;
  panel panels[PANELS];
  ow_real delta[STRIP];  // the sum of weight * its gradient, as `total` is that of the weights
  bool queries_are_finite, grads_are_finite;
  ow_real *queries, *grads;  // a query in each row
  // A query in each column, at PITCH. `grad_scores` first holds the weights' gradients.
  ow_real *query_columns, *grad_columns, *weights, *grad_scores, *grad_q;
  ow_real *rows;  // grad_q, on its way out
  tile_record *records;
  tile_bias bias;
} strip;

static void allocate_strip(strip *s, const problem *p) {
  const int64_t keys = ow_round_up(visible_keys(p, p->queries - 1), TILE);
  s->queries = zeros(STRIP * p->key_pitch), s->grads = zeros(STRIP * p->value_pitch);
  s->query_columns = ow_scratch(ow_real, p->key_pitch * PITCH);
  s->grad_columns = ow_scratch(ow_real, p->value_pitch * PITCH);
  s->weights = ow_scratch(ow_real, keys * PITCH);
  s->grad_scores = ow_scratch(ow_real, keys * PITCH);
  s->grad_q = ow_scratch(ow_real, p->key_pitch * PITCH);
  s->rows = ow_scratch(ow_real, STRIP * p->key_pitch);
  s->records = ow_scratch(tile_record, keys / TILE);
}

static void start_strip(strip *s, const problem *p, const ow_tensor *grad, int64_t group,
                        int64_t first) {
  const int64_t count = ow_min_i64(STRIP, p->queries - first);
  s->first = first, s->count = count;
  s->tiles = ow_ceil_div(visible_keys(p, first + count - 1), TILE);
  s->queries_are_finite =
      read_rows(s->queries, p->key_pitch, view_of(p, p->q, group, QUERIES), first, count);
  s->grads_are_finite =
      read_rows(s->grads, p->value_pitch, view_of(p, grad, group, QUERIES), first, count);
  transpose(s->query_columns, PITCH, s->queries, p->key_pitch, count, p->key_size, p->scale);
  transpose(s->grad_columns, PITCH, s->grads, p->value_pitch, count, p->value_size, 1);
  for (int c = 0; c < count; c += PANEL) {
    panel *n = &s->panels[c / PANEL];
    start_panel(n, p, group, first + c);
    n->queries = s->query_columns + c, n->pitch = PITCH;
  }
  memset(s->delta, 0, sizeof s->delta);
  memset(s->grad_q, 0, ow_round_up(p->key_size, OW_LANES) * sizeof(ow_real[PITCH]));
}

// Turns scores into weights under the peaks so far. A removed key's is marked as negative.
static void exponentiate(ow_real *weights, const ow_real *grad_scores, ow_real *deltas,
                         const ow_real *rescale, panel *n, int64_t count) {
  for (int c = 0; c < n->count; c += OW_LANES) {
    const ow_vec peak = get(n->peak + c);
    ow_vec total = {}, delta = {};
    for (int64_t at = c; at < count * PITCH; at += PITCH) {
      const ow_mask removed = get(weights + at) == -INFINITY;
      const ow_vec weight = exp_nonpositive(get(weights + at) - peak);
      total += weight, delta += ow_select(removed, ow_splat(0), weight * get(grad_scores + at));
      put(weights + at, ow_select(removed, ow_splat(-INFINITY), weight));
    }
    put(n->total + c, ow_fma(get(n->total + c), get(rescale + c), total));
    put(deltas + c, ow_fma(get(deltas + c), get(rescale + c), delta));
  }
}

static void recompute_softmax(strip *s, const problem *p, const operands *x) {
  for (int64_t tile = 0; tile < s->tiles; tile++) {
    tile_record *record = &s->records[tile];
    record->count = 0;
    for (int c = 0; c < s->count; c += PANEL) {
      panel *n = &s->panels[c / PANEL];
      const int64_t first = tile * TILE, count = read_tile_bias(&s->bias, p, n, first);
      record->counts[c / PANEL] = count, record->count = ow_max_i64(record->count, count);
      ow_real rescale[PANEL], *weights = s->weights + first * PITCH + c;
      ow_real *grad_scores = s->grad_scores + first * PITCH + c;
      if (count) {
        multiply(&(product){count, n->count, p->value_size, x->values + first * p->value_pitch,
                            p->value_pitch, 1, s->grad_columns + c, PITCH, grad_scores, PITCH},
                 PLAIN);
        score_tile(weights, rescale, p, n, &s->bias, x->keys + first * p->key_pitch, first, count);
        exponentiate(weights, grad_scores, s->delta + c, rescale, n, count);
      }
      memcpy(record->peak + c, n->peak, sizeof n->peak);
    }
  }
}

// Completes the weights of the vector of queries at column `c`, and gives their scores' gradients.
static void softmax_backward(strip *s, int64_t tile, int c) {
  const tile_record *record = &s->records[tile];
  const panel *n = &s->panels[c / PANEL];
  const ow_vec total = get(n->total + c % PANEL), mean = get(s->delta + c) / total;
  const ow_vec factor = exp_nonpositive(get(record->peak + c) - get(n->peak + c % PANEL)) / total;
  ow_real *weights = s->weights + tile * TILE * PITCH + c;
  ow_real *grad_scores = s->grad_scores + tile * TILE * PITCH + c;
  const int64_t scored = record->counts[c / PANEL] * PITCH, end = record->count * PITCH;
  for (int64_t at = 0; at < scored; at += PITCH) {
    const ow_mask removed = get(weights + at) == -INFINITY;
    const ow_vec weight = get(weights + at) * factor;
    const ow_vec grad_score = weight * (get(grad_scores + at) - mean);
    put(weights + at, ow_select(removed, ow_splat(0), weight));
    put(grad_scores + at, ow_select(removed, ow_splat(0), grad_score));
  }
  for (int64_t at = scored; at < end; at += PITCH) {
    put(weights + at, ow_splat(0)), put(grad_scores + at, ow_splat(0));
  }
}

static void accumulate_grad_q(strip *s, const problem *p, const operands *x) {
  const int64_t pitch = p->key_pitch;
  for (int64_t tile = 0; tile < s->tiles; tile++) {
    for (int c = 0; c < s->count; c += OW_LANES) softmax_backward(s, tile, c);
    for (int c = 0; c < s->count; c += PANEL) {
      const int64_t first = tile * TILE, count = s->records[tile].counts[c / PANEL];
      if (!count) continue;
      multiply(&(product){p->key_size, s->panels[c / PANEL].count, count, x->keys + first * pitch,
                          1, pitch, s->grad_scores + first * PITCH + c, PITCH, s->grad_q + c, PITCH,
                          x->ones},
               x->is_finite[tile] ? PLAIN : WEIGHTS_IN_B);
    }
  }
}

#endif
