// What the algorithms share: packed filters before the sums, and the epilogue after them.
#ifndef OPS_CONV2D_JOB_H_
#define OPS_CONV2D_JOB_H_

#include <stdatomic.h>

#include "ahead.h"
#include "window.h"

typedef struct job {
  const layer *l;
  tiling tiles;
  window in;
  void (*pack)(struct job *j, const panel *q, ow_real *to, ow_real *room);
  int64_t rows, room;  // the rows of one packed panel, and those that `pack` needs besides
  ow_real *packed;     // all panels, one after another; or NULL, if each task packs those it needs
  const int64_t *terms;
  atomic_bool failed;  // whether `pack` met a filter that the algorithm cannot take
} job;

static void pack_panels(void *context, int64_t begin, int64_t end) {
  job *j = context;
  ow_real *room = scratch_rows(j->room);
  for (int64_t index = begin; index < end; index++) {
    const panel q = panel_of(j->l, index);
    j->pack(j, &q, j->packed + index * j->rows * OW_TILE_COLUMNS, room);
  }
}

static void pack_all(job *j) {
  enum { GRAIN_ROWS = 2048 };
  j->packed = scratch_rows(count_panels(j->l) * j->rows);
  ow_parallel_for(count_panels(j->l), GRAIN_ROWS / (j->rows + 1), pack_panels, j);
}

// It does if several boxes use the result, and the runtime keeps that much memory between calls.
static bool pays_to_pack_all(const job *j) {
  enum { FEWEST_BOXES = 3, MOST_BYTES = 24 << 20 };
  return j->tiles.boxes >= FEWEST_BOXES &&
         count_panels(j->l) * j->rows * sizeof zero_row <= MOST_BYTES;
}

// Runs `task` once, and gives its working memory back.
static inline void run_and_release(ow_task task, void *context) {
  ow_parallel_for(1, 1, task, context);
}

// The row that a panel's sums start from. `room` holds one.
static const ow_real *bias_row(const layer *l, const panel *q, ow_real *room) {
  if (l->bias) move_bias(l, q, room, pack_run);
  return l->bias ? room : zero_row;
}

// The epilogue. `sums` has a row for each pixel, bias included, which is rounded here once.
static void deliver(const layer *l, const box *b, const panel *q, ow_real *sums) {
  move_result(l, b, q, sums, unpack_run);
}

#endif
