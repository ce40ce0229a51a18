// The part of x that a box reads: copied, with its padding, to working memory where the channels of
// a pixel are consecutive; or read in place, if that would do as well.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_WINDOW_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_WINDOW_H_

#include "boxes.h"

enum { FEW_CHANNELS = 8 };

// The positions that are copied along one axis: all from the first to the last that is read; or, if
// a stride or a dilation skips so many that this is fewer, a run of them for each tap.
typedef struct {
  int64_t runs, length, step;  // a run's positions are `step` apart in x
} stretch;

typedef struct {
  ow_planes x;      // its steps. A box's convolution of it has no padding,
  ow_axis axes[2];  // and these axes.
  bool in_place;
  bool is_lanewise;  // whether a pixel has a panel's first inputs, then its second ones, and so on
  bool is_flat;      // whether a row of few channels is copied as one long pixel
  stretch along[2];
  int64_t size;  // of the copy
} window;

// The positions from the first to the last that `count` neighbouring outputs read.
static inline int64_t span_of(ow_axis a, int64_t count) {
  return (count - 1) * a.stride + (a.taps - 1) * a.dilation + 1;
}

static window copied_window(const ow_convolution *c, const paneling *panels, const boxing *boxes) {
  const ow_axis across = c->axes[1];
  window w = {.is_lanewise = panels->is_lanewise};
  w.x.channel = w.is_lanewise ? panels->width : 1;
  w.is_flat = !w.is_lanewise && c->inputs < FEW_CHANNELS && c->x.channel == 1 &&
              c->x.step[1] == c->inputs && across.stride <= across.taps && across.dilation == 1;
  int64_t step = w.is_flat ? c->inputs : ow_round_up(panels->groups * c->inputs, OW_LANES);
  // Pixels that are a multiple of 512 bytes apart would share a few sets of the cache.
  if (step * sizeof(ow_real) % 512 == 0) step += LINE;
  for (int d = 1; d >= 0; d--) {
    const ow_axis a = c->axes[d];
    const int64_t count = boxes->size[d + 1];
    const bool skips = count * a.taps < span_of(a, count);
    const stretch s = w.along[d] =
        skips ? (stretch){a.taps, count, a.stride} : (stretch){1, span_of(a, count), 1};
    w.axes[d] = (ow_axis){s.runs * s.length, count, a.taps, a.stride, 0, a.dilation};
    if (skips) w.axes[d].stride = 1, w.axes[d].dilation = a.taps > 1 ? count : 1;
    w.x.step[d] = step, step *= w.axes[d].in;
  }
  w.x.image = step;
  w.size = step * boxes->size[0] + OW_LANES;  // the last vector may reach beyond the last pixel
  return w;
}

// Few channels gain nothing from being consecutive.
static window window_of(const ow_convolution *c, const paneling *panels, const boxing *boxes) {
  window w = {c->x, {c->axes[0], c->axes[1]}};
  w.in_place = !panels->is_lanewise && c->dtype == OW_DTYPE &&
               (c->x.channel == 1 || c->inputs < FEW_CHANNELS);
  for (ow_axis *a = w.axes; a < w.axes + 2; a++) {
    w.in_place &= a->padding <= 0 && span_of(*a, a->out) - a->padding <= a->in;
    a->padding = 0;
  }
  return w.in_place ? w : copied_window(c, panels, boxes);
}

// One run of pixels. `row` is in x, or is NULL if the row is padding.
static void copy_run(const ow_convolution *c, const window *w, const void *row, int64_t left,
                     ow_real *to) {
  const stretch s = w->along[1];
  const int64_t pitch = w->x.step[1], begin = ow_count_below(0, left, s.step, s.length);
  const int64_t end = row ? ow_count_below(c->axes[1].in, left, s.step, s.length) : begin;
  for (int64_t at = 0; at < begin * pitch; at += OW_LANES) put(to + at, ow_splat(0));
  const int64_t parts = w->is_lanewise ? c->inputs : 1;
  for (int64_t part = 0; part < parts && begin < end; part++) {
    run r = {c->dtype, .step = s.step * c->x.step[1], .count = end - begin, .pitch = pitch};
    r.tensor = advance(c, row, (left + begin * s.step) * c->x.step[1] + part * c->x.channel);
    r.packed = to + begin * pitch + part * w->x.channel;
    r.lanes = c->groups * (w->is_lanewise ? 1 : c->inputs), r.lane_step = parts * c->x.channel;
    if (w->is_flat) r.lanes *= r.count, r.count = 1;
    pack_run(&r);
  }
  for (int64_t at = end * pitch; at < s.length * pitch; at += OW_LANES) put(to + at, ow_splat(0));
}

// Returns the window of a box, for a panel and its siblings. `copy` has room for w->size.
static ow_real *open_window(const ow_convolution *panel, const window *w, const box *b,
                            ow_real *copy) {
  const ow_planes *x = &panel->x;
  const ow_axis down = panel->axes[0], across = panel->axes[1];
  const int64_t top = b->first[1] * down.stride - down.padding;
  const int64_t left = b->first[2] * across.stride - across.padding;
  if (w->in_place) return (ow_real *)x->data + offset_of(x, (place){b->first[0], top, left});
  ow_real *to = copy;
  for (int64_t n = b->first[0]; n < b->first[0] + b->size[0]; n++) {
    for (int64_t tap = 0; tap < w->along[0].runs; tap++) {
      for (int64_t i = 0; i < w->along[0].length; i++) {
        const int64_t y = top + tap * down.dilation + i * w->along[0].step;
        const void *row =
            y >= 0 && y < down.in ? advance(panel, x->data, offset_of(x, (place){n, y})) : NULL;
        for (int64_t k = 0; k < w->along[1].runs; k++, to += w->along[1].length * w->x.step[1])
          copy_run(panel, w, row, left + k * across.dilation, to);
      }
    }
  }
  return copy;
}

#endif
