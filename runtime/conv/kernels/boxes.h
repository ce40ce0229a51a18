// The result's pixels, in boxes small enough that a box's sums and its input stay in the cache.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_BOXES_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_BOXES_H_

#include "move.h"
#include "panels.h"
#include "prefetch.h"

enum { BOX_PIXELS = 224, WIDEST_BOX = 64 };

// Images, rows and columns. Nothing here depends on the ISA or the threads.
typedef struct {
  int64_t whole[3], size[3], along[3];  // of the result, of a full box, and in boxes
  int64_t pixels, count;                // of a full box; of boxes
} boxing;

typedef struct {
  int64_t first[3], size[3], pixels;
} box;

// Boxes of about `pixels`, evenly cut, whose rows and columns are multiples of `unit`. Unless the
// image has few rows, they have at most about `widest` columns.
static boxing boxing_of(const ow_convolution *c, int64_t pixels, int64_t widest,
                        const int64_t unit[3]) {
  boxing t = {{c->images, c->axes[0].out, c->axes[1].out}, .pixels = 1, .count = 1};
  for (int d = 2; d >= 0; d--) {
    const int64_t units = ow_ceil_div(t.whole[d], unit[d]);
    const int64_t most =
        ow_ceil_div(d == 2 ? ow_max_i64(widest, pixels / t.whole[1]) : pixels, t.pixels * unit[d]);
    t.size[d] = ow_ceil_div(units, ow_ceil_div(units, t.count > 1 && !d ? 1 : most)) * unit[d];
    t.along[d] = ow_ceil_div(t.whole[d], t.size[d]);
    t.pixels *= t.size[d], t.count *= t.along[d];
  }
  return t;
}

static box box_of(const boxing *t, int64_t index) {
  box b = {.pixels = 1};
  for (int d = 2; d >= 0; index /= t->along[d--]) {
    b.first[d] = index % t->along[d] * t->size[d];
    b.pixels *= b.size[d] = ow_min_i64(t->size[d], t->whole[d] - b.first[d]);
  }
  return b;
}

// Between a panel's y and a row of working memory for each pixel of the box.
static void move_result(const ow_convolution *panel, const box *b, ow_real *rows, int64_t pitch,
                        mover move_run) {
  const ow_planes *y = &panel->y;
  const int64_t lines = y->step[0] == b->size[2] * y->step[1] ? b->size[1] : 1;  // in one run
  run r = {panel->dtype, NULL, y->step[1], y->channel, lines * b->size[2], lanes_of(panel)};
  r.packed = rows, r.pitch = pitch;
  for (int64_t n = b->first[0]; n < b->first[0] + b->size[0]; n++) {
    for (int64_t line = b->first[1]; line < b->first[1] + b->size[1]; line += lines) {
      r.tensor = advance(panel, y->data, offset_of(y, (place){n, line, b->first[2]}));
      move_run(&r);
      r.packed += r.count * pitch;
    }
  }
}

// The part of `p` that a box reads through `axes`, in `channels` from `channel` on.
static void enqueue_planes(prefetch_queue *q, const ow_convolution *c, const ow_planes *p,
                           const ow_axis axes[2], const box *b, int64_t channel, int64_t channels) {
  int64_t first = channel * p->channel;
  dimension along[2], deep = {channels, p->channel};
  for (int d = 0; d < 2; d++) {
    const ow_axis a = axes[d];
    const int64_t begin = ow_max_i64(b->first[d + 1] * a.stride - a.padding, 0);
    const int64_t last =
        (b->first[d + 1] + b->size[d + 1] - 1) * a.stride + (a.taps - 1) * a.dilation - a.padding;
    const int64_t step = a.taps == 1 ? a.stride : 1;
    along[d] = (dimension){ow_ceil_div(ow_max_i64(ow_min_i64(last + 1, a.in) - begin, 0), step),
                           step * p->step[d]};
    first += begin * p->step[d];
  }
  for (int64_t n = b->first[0]; n < b->first[0] + b->size[0]; n++) {
    const char *image = advance(c, p->data, first + n * p->image);
    if (p->channel == 1) enqueue(q, image, c->dtype, along[0], along[1], deep);
    else enqueue(q, image, c->dtype, deep, along[0], along[1]);
  }
}

// The x and y of the siblings that follow those of panel `index` of box `at`. Small tensors are
// likely to be in the cache already.
static void enqueue_next_siblings(prefetch_queue *q, const ow_convolution *c, const boxing *boxes,
                                  int64_t at, const paneling *panels, int64_t index) {
  enum { CACHED_BYTES = 2 << 20 };
  const int64_t elements =
      c->inputs * c->axes[0].in * c->axes[1].in + c->outputs * c->axes[0].out * c->axes[1].out;
  if (c->images * c->groups * elements * size_of(c->dtype) < CACHED_BYTES) return;
  const int64_t next = (index / panels->siblings + 1) * panels->groups;
  const int64_t group = next < c->groups ? next : 0;
  const int64_t groups = ow_min_i64(panels->groups, c->groups - group);
  const box b = box_of(boxes, at + !group);
  const ow_axis same[2] = {{c->axes[0].out, 0, 1, 1}, {c->axes[1].out, 0, 1, 1}};
  q->end = q->first;
  enqueue_planes(q, c, &c->y, same, &b, group * c->outputs, groups * c->outputs);
  enqueue_planes(q, c, &c->x, c->axes, &b, group * c->inputs, groups * c->inputs);
}

// Runs `task` on items, each one panel of one of `sets` sets of pixels. A piece must read its input
// anew, so pieces are fewer than the runtime would make unless each has many items.
static void share_panels(const ow_convolution *c, const paneling *panels, int64_t sets,
                         ow_task task, void *context) {
  enum { LEAST_WORK = 1 << 17, CHANNELS_OF_PIECE = 256 };
  const int64_t items = sets * panels->count, threads = ow_num_threads();
  const int64_t work = pixels_of(c) / sets * (ow_depth_of(c) + 16) * panels->width + 1;
  const int64_t shared = ow_min_i64(panels->siblings, CHANNELS_OF_PIECE / panels->width);
  const int64_t pieces = threads * ow_max_i64(1, items / (threads * shared));
  const int64_t grain = pieces > 4 * threads ? 1 : ow_ceil_div(items, pieces);
  ow_parallel_for(items, ow_max_i64(grain, LEAST_WORK / work), task, context);
}

#endif
