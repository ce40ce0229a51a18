// The totals of the filters' and the bias's gradients. The pixels are cut into slices, each with
// totals of its own, so that small filters can use many threads. The cuts depend on the sizes
// alone, and the slices are added in order, so the threads change no bit.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_TOTALS_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_TOTALS_H_

#include "indexed.h"

typedef struct {
  ow_convolution conv;  // its filters and bias are the gradients, and its y is that of the result
  paneling panels;
  int64_t slices;
  int64_t size;   // one slice of a panel has rows for its terms, spare ones, and last the bias
  ow_real *sums;  // [panel][slice][size]
} totals;

// `wanted` slices, or as many as a few megabytes hold.
static int64_t affordable_slices(const ow_convolution *c, int64_t wanted) {
  enum { MOST_SUMS = 1 << 19 };
  const int64_t sums = c->groups * c->outputs * (ow_depth_of(c) + 1);
  return ow_max_i64(1, ow_min_i64(wanted, MOST_SUMS / sums));
}

static totals totals_for(const ow_convolution *c, int64_t slices, bool has_sums) {
  totals t = {*c, paneling_of(c, PANEL), slices, (with_spare(ow_depth_of(c)) + 1) * PANEL};
  if (has_sums) t.sums = ow_scratch_bytes(t.panels.count * slices * t.size, sizeof(ow_real));
  return t;
}

static inline ow_real *bias_of(const totals *t, ow_real *sums) { return sums + t->size - PANEL; }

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

static void store_totals(const totals *t, const ow_convolution *panel, ow_real *sums) {
  move_filters(panel, 0, lanes_of(panel), sums, PANEL, unpack_run);
  if (panel->bias) move_bias(panel, bias_of(t, sums), unpack_run);
}

static void join_panels(void *context, int64_t begin, int64_t end) {
  const totals *t = context;
  for (int64_t index = begin; index < end; index++) {
    const ow_convolution panel = panel_of(&t->conv, &t->panels, index);
    ow_real *sums = t->sums + index * t->slices * t->size;
    for (int64_t r = 0; r <= ow_depth_of(&panel); r++) {
      ow_real *row = r ? sums + (r - 1) * PANEL : bias_of(t, sums);
      add_rows(row, row + t->size, t->slices - 1, t->size, lanes_of(&panel));
    }
    store_totals(t, &panel, sums);
  }
}

static void join_slices(totals *t) {
  enum { GRAIN_SUMS = 1 << 16 };
  ow_parallel_for(t->panels.count, GRAIN_SUMS / (t->slices * t->size), join_panels, t);
}

#endif
