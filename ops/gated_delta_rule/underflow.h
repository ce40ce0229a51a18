// A chunk drops what has decayed below 2^-52 of its size. That is under rounding while newer tokens
// keep the state's column from decaying too. This finds the columns where they do not.
#ifndef OPS_GATED_DELTA_RULE_UNDERFLOW_H_
#define OPS_GATED_DELTA_RULE_UNDERFLOW_H_

#include "opwright/kernel.h"

// 2^-52 of a column's peak is less than a rounding of this share of it.
#define LEAST_SHARE 0x1p-26f
#define LOG_LEAST_SHARE -18

OW_KERNEL bool decays_strongly(const float *g, int64_t count) {
  for (int64_t first = 0; first < count; first += BT) {
    const ow_row chunk = ow_row_of(ow_min_i64(BT, count - first));
    if (OW_SUM(i, chunk, ow_abs(ow_load(g + first, i)))[0] > -LOG_LEAST_SHARE) return true;
  }
  return false;
}

// Sets `redo` to NaN for each such column. `state` is that before these tokens, or NULL.
static void mark_decayed(sizes size, const ow_t *k, const ow_t *v, const float *g,
                         const float *beta, const float *state, float *redo) {
  const ow_row columns = ow_row_of(size.V);
  float *level = ow_scratch(float, size.V), *peak = ow_scratch(float, size.V);
  OW_FOR(i, columns, ow_store(level, i, ow_splat(0)));
  for (int64_t r = 0; state && r < size.K; r++, state += size.V) {
    OW_FOR(i, columns, ow_store(level, i, ow_max(ow_load(level, i), ow_abs(ow_load(state, i)))));
  }
  memcpy(peak, level, size.V * sizeof *peak);
  for (int64_t t = 0; t < size.S; t++, k += size.K, v += size.V) {
    const ow_vec decay = ow_exp(ow_splat(g[t]));
    const ow_vec rate = OW_MAX(i, ow_row_of(size.K), ow_abs(ow_load(k, i))) * beta[t];
    OW_FOR(i, columns, ({
             const ow_vec now = ow_max(ow_load(level, i) * decay, ow_abs(ow_load(v, i) * rate));
             const ow_vec highest = ow_store(peak, i, ow_max(ow_load(peak, i), now));
             const ow_mask has_decayed = ow_store(level, i, now) < highest * LEAST_SHARE;
             ow_store(redo, i, ow_select(has_decayed, ow_splat(NAN), ow_load(redo, i)));
           }));
  }
}

#endif
