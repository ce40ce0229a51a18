// The result's pixels, in boxes small enough that a box's sums and its input stay in the cache.
#ifndef OPS_CONV2D_BOXES_H_
#define OPS_CONV2D_BOXES_H_

#include "panels.h"

enum { WIDEST_BOX = 64 };

// Images, rows and columns. Nothing here depends on the ISA or the threads.
typedef struct {
  int64_t whole[3], size[3], count[3];
  int64_t pixels, boxes;  // of a full box; in all
} tiling;

typedef struct {
  int64_t first[3], size[3], pixels;
} box;

// Boxes of about `pixels`, evenly cut, whose rows and columns are multiples of `unit`.
static tiling tile_result(const layer *l, int64_t pixels, const int64_t unit[3]) {
  tiling t = {{l->images, l->axes[0].out, l->axes[1].out}, .pixels = 1, .boxes = 1};
  for (int d = 2; d >= 0; d--) {
    const int64_t units = ow_ceil_div(t.whole[d], unit[d]);
    const int64_t most = ow_ceil_div(d == 2 ? ow_max_i64(WIDEST_BOX, pixels / t.whole[1]) : pixels,
                                     t.pixels * unit[d]);
    t.size[d] = ow_ceil_div(units, ow_ceil_div(units, t.boxes > 1 && !d ? 1 : most)) * unit[d];
    t.count[d] = ow_ceil_div(t.whole[d], t.size[d]);
    t.pixels *= t.size[d], t.boxes *= t.count[d];
  }
  return t;
}

static box box_of(const tiling *t, int64_t index) {
  box b = {.pixels = 1};
  for (int d = 2; d >= 0; index /= t->count[d--]) {
    b.first[d] = index % t->count[d] * t->size[d];
    b.pixels *= b.size[d] = ow_min_i64(t->size[d], t->whole[d] - b.first[d]);
  }
  return b;
}

// Between a panel's channels of y and a row of working memory for each pixel of the box.
static void move_result(const layer *l, const box *b, const panel *q, ow_real *packed,
                        mover move_run) {
  const planes *y = &l->y;
  const int64_t rows = y->step[0] == b->size[2] * y->step[1] ? b->size[1] : 1;  // in one run
  ow_t *first = (ow_t *)y->data + q->channel * y->channel + b->first[2] * y->step[1];
  run r = {.step = y->step[1], .count = rows * b->size[2], .packed = packed};
  r.lanes = q->lanes, r.lane_step = q->channel_step * y->channel, r.pitch = OW_TILE_COLUMNS;
  for (int64_t n = b->first[0]; n < b->first[0] + b->size[0]; n++) {
    for (int64_t row = b->first[1]; row < b->first[1] + b->size[1]; row += rows) {
      r.tensor = first + n * y->image + row * y->step[0];
      move_run(&r);
      r.packed += r.count * OW_TILE_COLUMNS;
    }
  }
}

// Runs `task` on items, each one panel of one of `sets` sets of pixels. A piece must read its input
// anew, so pieces are fewer than the runtime would make unless each has many items.
static void share_panels(const layer *l, int64_t sets, ow_task task, void *context) {
  enum { LEAST_WORK = 1 << 17, CHANNELS_OF_PIECE = 256 };
  const int64_t items = sets * count_panels(l), threads = ow_num_threads();
  const int64_t work = pixels_of(l) / sets * (depth_of(l) + 16) * OW_TILE_COLUMNS + 1;
  const int64_t shared = ow_min_i64(count_siblings(l), CHANNELS_OF_PIECE / OW_TILE_COLUMNS);
  const int64_t pieces = threads * ow_max_i64(1, items / (threads * shared));
  const int64_t grain = pieces > 4 * threads ? 1 : ow_ceil_div(items, pieces);
  ow_parallel_for(items, ow_max_i64(grain, LEAST_WORK / work), task, context);
}

#endif
