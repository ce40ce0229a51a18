// Reads each block of logits from memory once, and keeps its peak and its sum of exponentials.
#ifndef OPS_CROSS_ENTROPY_BLOCKS_H_
#define OPS_CROSS_ENTROPY_BLOCKS_H_

#include "panels.h"
#include "targets.h"

// The classes of a block. It stays in the first-level cache between its two passes.
#define BLOCK 2048

typedef struct {
  const class_rows *logits;
  const targets *targets;
  int64_t blocks, pitch;
  ow_real *target_logits;   // each position's logit for its target
  ow_real *peaks, *totals;  // a row of `pitch` for each block, with the positions along it
  range positions;
} partials;

OW_KERNEL range classes_of(const partials *s, int64_t block) {
  return (range){block * BLOCK, ow_min_i64((block + 1) * BLOCK, s->logits->classes)};
}

OW_KERNEL void reduce_block(ow_row row, const ow_t *x, ow_index at, const partials *s) {
  ow_vec peak = OW_MAX(i, row, ow_load(x, i));
  // A block that is all masked has a total of 0, and not NaN.
  ow_vec shift = ow_select(peak == -INFINITY, ow_splat(0), peak);
  ow_store(s->totals, at, OW_SUM(i, row, ow_exp(ow_load(x, i) - shift)));
  ow_store(s->peaks, at, peak);
}

// `x` holds these classes of the position, `step` apart.
OW_KERNEL void keep_target_logit(const partials *s, int64_t position, range classes, const ow_t *x,
                                 int64_t step) {
  const int64_t class = s->targets->classes[position];
  if (class >= classes.begin && class < classes.end) {
    s->target_logits[position - s->positions.begin] = ow_get(x + (class - classes.begin) * step);
  }
}

// Each item is one block of one position.
static void reduce_rows(void *context, int64_t begin, int64_t end) {
  const partials *s = context;
  for (int64_t item = begin; item < end; item++) {
    const int64_t own = item / s->blocks, block = item % s->blocks,
                  position = s->positions.begin + own;
    if (!is_counted(s->targets, position)) continue;
    const range classes = classes_of(s, block);
    const int64_t length = classes.end - classes.begin;
    const ow_t *x = start_of(s->logits, position) + classes.begin;
    // Memory delivers the next block while this one's exponentials are computed.
    const ow_row row = {.length = length, .fetches = true, .result = x + length};
    reduce_block(row, x, (ow_index){block * s->pitch + own, 1}, s);
    keep_target_logit(s, position, classes, x, 1);
  }
}

// Each item is one block of a panel of positions.
static void reduce_panels(void *context, int64_t begin, int64_t end) {
  const partials *s = context;
  ow_t *panel = new_panel(classes_of(s, 0).end);
  for (int64_t item = begin; item < end; item++) {
    const int64_t own = item / s->blocks * PANEL_WIDTH, block = item % s->blocks;
    const int64_t first = s->positions.begin + own;
    const int64_t width = ow_min_i64(PANEL_WIDTH, s->positions.end - first);
    const range classes = classes_of(s, block);
    copy_panel(s->logits, (range){first, first + width}, classes, panel, true);
    const ow_row row = panel_row(classes.end - classes.begin, PANEL_WIDTH);
    for (int64_t k = 0; k < width; k += OW_LANES) {
      reduce_block(row, panel + k, (ow_index){block * s->pitch + own + k, OW_LANES}, s);
    }
    for (int64_t k = 0; k < width; k++)
      keep_target_logit(s, first + k, classes, panel + k, PANEL_WIDTH);
  }
}

// With room for `count` positions.
static partials new_partials(const class_rows *logits, const targets *targets, int64_t count) {
  const int64_t blocks = ow_ceil_div(logits->classes, BLOCK);
  const int64_t pitch = ow_ceil_div(count, OW_PANEL) * OW_PANEL, size = (2 * blocks + 1) * pitch;
  ow_real *target_logits = memset(ow_scratch(ow_real, size), 0, size * sizeof(ow_real));
  return (partials){logits,
                    targets,
                    blocks,
                    pitch,
                    target_logits,
                    target_logits + pitch,
                    target_logits + (blocks + 1) * pitch};
}

static void reduce_positions(partials *s, range positions) {
  const int64_t count = positions.end - positions.begin;
  s->positions = positions;
  if (needs_panels(s->logits)) {
    ow_parallel_for(ow_ceil_div(count, PANEL_WIDTH) * s->blocks, 1, reduce_panels, s);
  } else {
    ow_parallel_for(count * s->blocks, GRAIN / classes_of(s, 0).end, reduce_rows, s);
  }
}

#endif
