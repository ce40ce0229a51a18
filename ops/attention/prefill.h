// Many queries: panels of them pass over tiles of keys, with an online softmax.
#ifndef OPS_ATTENTION_PREFILL_H_
#define OPS_ATTENTION_PREFILL_H_

#include "panel.h"

// These panels share each copy of a tile. They and their sums fit in a second-level cache.
enum { MOST_PANELS = 256 / PANEL };

typedef struct {
  const problem *p;
  const ow_tensor *out;
  int64_t panels;  // in a group
} prefill_job;

// One thread's working memory.
typedef struct {
  panel panels[MOST_PANELS];
  ow_real *sums[MOST_PANELS];  // of weighted values, a query in each column
  ow_real *keys, *values, *scores, *rows;
  tile_bias bias;
} prefill_memory;

// Turns scores into weights, in place.
static void exponentiate(ow_real *scores, const ow_real *rescale, panel *n, int64_t count) {
  for (int c = 0; c < n->count; c += OW_LANES) {
    const ow_vec peak = get(n->peak + c);
    ow_vec total = {};
    OW_UNROLL_TWICE
    for (ow_real *at = scores + c; at < scores + count * PANEL; at += PANEL) {
      total += ow_store(at, ow_vector_at(0), exp_nonpositive(get(at) - peak));
    }
    put(n->total + c, ow_fma(get(n->total + c), get(rescale + c), total));
  }
}

static void pass_over_keys(const problem *p, prefill_memory *m, int64_t group, int panels) {
  const view k = view_of(p, p->k, group, KEYS), v = view_of(p, p->v, group, KEYS);
  const int64_t pitch = p->value_pitch;
  int64_t visible = 0;
  for (int i = 0; i < panels; i++) visible = ow_max_i64(visible, m->panels[i].visible);
  for (int64_t first = 0; first < visible; first += TILE) {
    bool is_read = false, is_finite = false;
    for (int i = 0; i < panels; i++) {
      panel *n = &m->panels[i];
      const int64_t count = read_tile_bias(&m->bias, p, n, first);
      if (!count) continue;
      if (!is_read) {
        const int64_t rows = ow_min_i64(TILE, visible - first);
        read_rows(m->keys, p->key_pitch, k, first, rows);
        is_finite = read_rows(m->values, pitch, v, first, rows), is_read = true;
      }
      ow_real rescale[PANEL];
      score_tile(m->scores, rescale, p, n, &m->bias, m->keys, first, count);
      exponentiate(m->scores, rescale, n, count);
      multiply(&(product){p->value_size, n->count, count, m->values, 1, pitch, m->scores, PANEL,
                          m->sums[i], PANEL, rescale},
               is_finite ? PLAIN : WEIGHTS_IN_B);
    }
  }
}

// A query with no key left has a total of zero, and gives zeros.
static void normalise(ow_real *sums, const panel *n, int64_t size) {
  for (int c = 0; c < n->count; c += OW_LANES) {
    const ow_vec total = get(n->total + c), factor = ow_select(total == 0, total, 1 / total);
    for (int64_t e = 0; e < size; e++)
      put(sums + e * PANEL + c, get(sums + e * PANEL + c) * factor);
  }
}

// Under causality later queries cost more. Taking panels from both ends in turn evens that out.
OW_INLINE int64_t panel_in_turn(const prefill_job *job, int64_t turn) {
  return turn % 2 ? job->panels - 1 - turn / 2 : turn / 2;
}

static void prefill_task(void *context, int64_t begin, int64_t end) {
  const prefill_job *job = context;
  const problem *p = job->p;
  const int64_t pitch = ow_max_i64(p->key_pitch, p->value_pitch);
  prefill_memory *m = ow_scratch(prefill_memory, 1);
  m->keys = ow_scratch(ow_real, TILE * p->key_pitch);
  m->values = ow_scratch(ow_real, TILE * p->value_pitch);
  m->scores = ow_scratch(ow_real, TILE * PANEL), m->rows = zeros(PANEL * pitch);
  const int64_t batches = ow_ceil_div(job->panels, MOST_PANELS);
  const int64_t most = ow_min_i64(ow_ceil_div(job->panels, batches), end - begin);
  for (int i = 0; i < most; i++) {
    m->panels[i].queries = ow_scratch(ow_real, p->key_pitch * PANEL), m->panels[i].pitch = PANEL;
    m->sums[i] = ow_scratch(ow_real, p->value_pitch * PANEL);
  }

  for (int64_t panels; begin < end; begin += panels) {
    const int64_t group = begin / job->panels, turn = begin % job->panels;
    const view q = view_of(p, p->q, group, QUERIES), out = view_of(p, job->out, group, QUERIES);
    panels = ow_min_i64(most, ow_min_i64(end - begin, job->panels - turn));
    for (int i = 0; i < panels; i++) {
      panel *n = &m->panels[i];
      start_panel(n, p, group, panel_in_turn(job, turn + i) * PANEL);
      read_rows(m->rows, pitch, q, n->first, n->count);
      transpose(n->queries, PANEL, m->rows, pitch, n->count, p->key_size, p->scale);
      memset(m->sums[i], 0, ow_round_up(p->value_size, OW_LANES) * sizeof(ow_real[PANEL]));
    }
    pass_over_keys(p, m, group, panels);
    for (int i = 0; i < panels; i++) {
      const panel *n = &m->panels[i];
      normalise(m->sums[i], n, p->value_size);
      transpose(m->rows, pitch, m->sums[i], PANEL, p->value_size, n->count, 1);
      write_rows(out, n->first, n->count, m->rows, pitch, 1);
    }
  }
}

static void prefill(const problem *p, const ow_tensor *out) {
  prefill_job job = {p, out, ow_ceil_div(p->queries, PANEL)};
  ow_parallel_for(p->groups * job.panels, grain_for(p, PANEL * p->keys), prefill_task, &job);
}

#endif
