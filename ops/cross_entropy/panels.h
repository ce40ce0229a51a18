// Where classes are few or lie across memory, neighbouring positions are copied side by side into a
// panel, and each lane works on one of them.
#ifndef OPS_CROSS_ENTROPY_PANELS_H_
#define OPS_CROSS_ENTROPY_PANELS_H_

#include "opwright/kernel.h"
#include "positions.h"

// Fewer logits than this are not worth another thread.
#define GRAIN 8192
// Rows with fewer classes are faster in panels, even after a transpose.
#define FEW_CLASSES 24
// A panel's positions. Its pitch is an odd multiple of OW_PANEL, to spread it over the cache's
// sets.
#define PANEL_WIDTH (3 * OW_PANEL)

OW_KERNEL bool needs_panels(const class_rows *t) {
  return t->step != 1 || t->classes < FEW_CLASSES;
}

// The positions that make a thread's smallest share.
OW_KERNEL int64_t grain_of(const class_rows *t, bool in_panels) {
  const int64_t unit = in_panels ? PANEL_WIDTH : 1;
  return ow_ceil_div(GRAIN, ow_max_i64(t->classes, 1) * unit) * unit;
}

OW_KERNEL ow_t *start_of(const class_rows *t, int64_t position) {
  return (ow_t *)t->starts.data + ow_offset(&t->starts, position);
}

OW_KERNEL ow_row panel_row(int64_t length, int64_t pitch) {
  return (ow_row){.length = length, .in_panel = true, .pitch = pitch};
}

// Spare lanes are computed too. Zeros are never slow there, as stray denormals would be.
OW_KERNEL ow_t *new_panel(int64_t classes) {
  return memset(ow_scratch(ow_t, classes * PANEL_WIDTH), 0, classes * PANEL_WIDTH * sizeof(ow_t));
}

typedef struct {
  int64_t begin, end;
} range;

// Copies some classes of some positions into a panel, or out of it.
static void copy_panel(const class_rows *t, range positions, range classes, ow_t *panel,
                       bool into_panel) {
  const ow_tensor *starts = &t->starts;
  const int last = starts->ndim - 1;
  const int64_t line = last < 0 ? 1 : starts->shape[last], length = classes.end - classes.begin;
  const int64_t packed[] = {PANEL_WIDTH, 1},
                strided[] = {t->step, last < 0 ? 0 : starts->stride[last]};
  for (int64_t k = positions.begin, run; k < positions.end; k += run, panel += run) {
    run = ow_min_i64(positions.end - k, line - k % line);
    ow_t *home = start_of(t, k) + classes.begin * t->step;
    ow_t *to = into_panel ? panel : home, *from = into_panel ? home : panel;
    ow_copy_2d(to, into_panel ? packed : strided, from, into_panel ? strided : packed, length, run,
               sizeof *to);
  }
}

#endif
