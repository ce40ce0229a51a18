// The totals of grad_weight and grad_bias. The pixels are cut into slices, each with totals of its
// own, so that small filters can use many threads. The cuts depend on the sizes alone, and the
// slices are added in order, so the threads change no bit.
#ifndef OPS_CONV2D_TOTALS_H_
#define OPS_CONV2D_TOTALS_H_

#include "panels.h"

typedef struct {
  const layer *l;  // its filters and bias are the gradients, and its y is that of the result
  int64_t slices,
      size;       // one slice of a panel has rows for its terms, spare ones, and last the bias
  ow_real *sums;  // [panel][slice][size]
} totals;

// `wanted` slices, or as many as a few megabytes hold.
static int64_t affordable_slices(const layer *l, int64_t wanted) {
  enum { MOST_SUMS = 1 << 19 };
  return ow_max_i64(1,
                    ow_min_i64(wanted, MOST_SUMS / (l->groups * l->outputs * (depth_of(l) + 1))));
}

static totals totals_for(const layer *l, int64_t slices, bool has_sums) {
  const int64_t size = (with_spare(depth_of(l)) + 1) * OW_TILE_COLUMNS;
  return (totals){l, slices, size,
                  has_sums ? ow_scratch(ow_real, count_panels(l) * slices * size) : NULL};
}

static inline ow_real *bias_of(const totals *t, ow_real *sums) {
  return sums + t->size - OW_TILE_COLUMNS;
}

static void add_rows(ow_real *total, const ow_real *rows, int64_t count, int64_t pitch,
                     int64_t lanes) {
  for (int64_t lane = 0; lane < lanes; lane += OW_LANES) {
    ow_vec sum = ow_splat(0), other = sum;  // by turns, since an addition waits for the last
    for (int64_t r = 0; r < count; r++) {
      const ow_vec updated = sum + get(rows + r * pitch + lane);
      sum = other, other = updated;
    }
    put(total + lane, get(total + lane) + (sum + other));
  }
}

static void deliver_sums(const totals *t, const panel *q, ow_real *sums) {
  move_filters(t->l, q, sums, unpack_run);
  if (t->l->bias) move_bias(t->l, q, bias_of(t, sums), unpack_run);
}

static void join_panels(void *context, int64_t begin, int64_t end) {
  const totals *t = context;
  for (int64_t index = begin; index < end; index++) {
    const panel q = panel_of(t->l, index);
    ow_real *sums = t->sums + index * t->slices * t->size;
    for (int64_t r = 0; r <= depth_of(t->l); r++) {
      ow_real *row = r ? sums + (r - 1) * OW_TILE_COLUMNS : bias_of(t, sums);
      add_rows(row, row + t->size, t->slices - 1, t->size, q.lanes);
    }
    deliver_sums(t, &q, sums);
  }
}

static void join_slices(totals *t) {
  enum { GRAIN_SUMS = 1 << 16 };
  ow_parallel_for(count_panels(t->l), GRAIN_SUMS / (t->slices * t->size), join_panels, t);
}

#endif
