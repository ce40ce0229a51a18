// Split-K decode. The time goes to reading keys and values, so a group's queries share one reading.
// Each split of the keys gets a softmax of its own, on any thread, and the splits are then merged.
#ifndef OPS_ATTENTION_DECODE_H_
#define OPS_ATTENTION_DECODE_H_

#include "gemv.h"
#include "softmax.h"

enum { SPLIT = 128, STEP = 16 };

typedef struct {
  const problem *p;
  const ow_tensor *out;
  int64_t visible, splits;  // of a group
  int64_t pitch;            // of `sums`
  // For each group, split and query: the highest score, and the sums of weights and of values.
  ow_real *peaks, *totals, *sums;
} decode_job;

// One thread's working memory. Each query has a row of the first three.
typedef struct {
  ow_real *queries, *bias, *scores;
  ow_t *spare_keys, *spare_values;
} decode_memory;

static void score_split(const problem *p, decode_memory *m, kv_rows keys, int64_t count) {
  for (int64_t j = 0; j < count; j += OW_LANES) {
    prefetch_rows(keys, j + OW_LANES, OW_LANES);
    const ow_t *rows[OW_LANES];
    OW_UNROLLED(l, OW_LANES) rows[l] = keys.data + ow_min_i64(j + l, count - 1) * keys.pitch;
    for (int64_t r = 0; r < p->queries; r++) {
      const ow_vec dots = dot_keys(m->queries + r * keys.length, rows, keys.length);
      put(m->scores + r * SPLIT + j, dots);
    }
  }
}

// Turns one query's scores into weights, in place. `bias` may be NULL.
static void softmax_split(ow_real *scores, const ow_real *bias, int64_t visible, int64_t count,
                          ow_real *peak, ow_real *total) {
  for (int64_t j = 0; bias && j < count; j += OW_LANES) {
    put(scores + j, biased(get(scores + j), get(bias + j)));
  }
  const int64_t whole = ow_round_up(count, LINE);
  for (int64_t j = ow_max_i64(ow_min_i64(visible, count), 0); j < whole; j++) scores[j] = -INFINITY;
  ow_vec highest = ow_splat(LOWEST), parts[OW_PARTS] = {};
  for (int64_t j = 0; j < whole; j += OW_LANES) highest = ow_greater(get(scores + j), highest);
  highest = ow_fold_parts(OW_REDUCE_MAX, &highest, 1);
  for (int64_t j = 0; j < whole; j += OW_LANES) {
    const ow_vec weights = exp_nonpositive(get(scores + j) - highest);
    put(scores + j, weights), parts[j / OW_LANES % OW_PARTS] += weights;
  }
  *peak = highest[0], *total = ow_fold_parts(OW_REDUCE_SUM, parts, OW_PARTS)[0];
}

static void decode_split(const decode_job *job, decode_memory *m, int64_t group, int64_t split) {
  const problem *p = job->p;
  const int64_t first = split * SPLIT, slot = (group * job->splits + split) * p->queries;
  int64_t count = ow_min_i64(SPLIT, job->visible - first);
  mask_summary summary = {};
  if (p->mask) {
    const view mask = view_of(p, p->mask, group, QUERIES);
    for (int64_t r = 0; r < p->queries; r++) {
      read_bias(m->bias + r * SPLIT, p->mask, row_of(&mask, r), first, count, &summary);
    }
    count = summary.count;
  }
  const kv_rows keys =
      kv_rows_of(view_of(p, p->k, group, KEYS), first, count, &m->spare_keys, SPLIT);
  const kv_rows values =
      kv_rows_of(view_of(p, p->v, group, KEYS), first, count, &m->spare_values, SPLIT);
  score_split(p, m, keys, count);
  for (int64_t r = 0; r < p->queries; r++) {
    softmax_split(m->scores + r * SPLIT, summary.is_nonzero ? m->bias + r * SPLIT : NULL,
                  visible_keys(p, r) - first, count, &job->peaks[slot + r], &job->totals[slot + r]);
  }
  ow_real *sums =
      memset(job->sums + slot * job->pitch, 0, p->queries * job->pitch * sizeof(ow_real));
  // These few values stay in the first-level cache while all queries use them.
  for (int64_t j = 0; j < count; j += STEP) {
    prefetch_rows(values, j + STEP, STEP);
    for (int64_t r = 0; r < p->queries; r++) {
      add_values(sums + r * job->pitch, m->scores + r * SPLIT, values, j,
                 ow_min_i64(STEP, count - j));
    }
  }
}

static void decode_task(void *context, int64_t begin, int64_t end) {
  const decode_job *job = context;
  const problem *p = job->p;
  const int64_t pitch = ow_round_up(p->key_size, LINE), size = p->queries * pitch;
  decode_memory m = {zeros(size), ow_scratch(ow_real, p->queries * SPLIT),
                     ow_scratch(ow_real, p->queries * SPLIT)};
  for (int64_t item = begin; item < end; item++) {
    const int64_t group = item / job->splits, split = item % job->splits;
    if (item == begin || !split) {
      read_rows(m.queries, pitch, view_of(p, p->q, group, QUERIES), 0, p->queries);
      for (int64_t r = 0; r < p->queries; r++) {
        ow_real *row = m.queries + r * pitch;
        OW_FOR(i, ow_row_of(p->key_size), ow_store(row, i, ow_load(row, i) * p->scale));
      }
    }
    decode_split(job, &m, group, split);
  }
}

// A query with no key left has a total of zero, and gives zeros.
static void merge_task(void *context, int64_t begin, int64_t end) {
  const decode_job *job = context;
  const problem *p = job->p;
  ow_real *merged = ow_scratch(ow_real, job->pitch),
          *factors = zeros(ow_round_up(job->splits, LINE));
  for (int64_t item = begin; item < end; item++) {
    const int64_t group = item / p->queries, query = item % p->queries;
    const int64_t slot = group * job->splits * p->queries + query;
    ow_real peak = LOWEST, total = 0;
    for (int64_t s = 0; s < job->splits; s++) {
      factors[s] = job->peaks[slot + s * p->queries];
      peak = factors[s] > peak ? factors[s] : peak;
    }
    for (int64_t s = 0; s < job->splits; s += OW_LANES) {
      put(factors + s, exp_nonpositive(get(factors + s) - peak));
    }
    memset(merged, 0, job->pitch * sizeof(ow_real));
    for (int64_t s = 0; s < job->splits; s++) {
      const ow_real *sums = job->sums + (slot + s * p->queries) * job->pitch;
      total += factors[s] * job->totals[slot + s * p->queries];
      for (int64_t e = 0; e < job->pitch; e += OW_LANES) {
        put(merged + e, ow_fma(ow_splat(factors[s]), get(sums + e), get(merged + e)));
      }
    }
    write_rows(view_of(p, job->out, group, QUERIES), query, 1, merged, 0, total ? 1 / total : 0);
  }
}

static void decode(const problem *p, const ow_tensor *out) {
  decode_job job = {p, out, visible_keys(p, p->queries - 1),
                    .pitch = ow_round_up(p->value_size, LINE)};
  job.splits = ow_ceil_div(job.visible, SPLIT);
  const int64_t slots = p->groups * job.splits * p->queries;
  job.peaks = ow_scratch(ow_real, slots), job.totals = ow_scratch(ow_real, slots);
  job.sums = ow_scratch(ow_real, slots * job.pitch);
  // Reading a key costs as much as several queries' products with it.
  const int64_t pairs = (p->queries + 2) * ow_min_i64(SPLIT, job.visible);
  ow_parallel_for(p->groups * job.splits, grain_for(p, pairs), decode_task, &job);
  ow_parallel_for(p->groups * p->queries, grain_for(p, 2 * job.splits + 8), merge_task, &job);
}

#endif
