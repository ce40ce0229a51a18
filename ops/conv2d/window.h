// The part of x that a box reads: copied, with its padding, to working memory where the channels of
// a pixel are consecutive; or read in place, if that would do as well.
#ifndef OPS_CONV2D_WINDOW_H_
#define OPS_CONV2D_WINDOW_H_

#include "boxes.h"

enum { FEW_CHANNELS = 8 };

// The positions that are copied along one axis: all from the first to the last that is read; or, if
// a stride or a dilation skips so many that this is fewer, a run of them for each tap.
typedef struct {
  int64_t runs, length, step;  // a run's positions are `step` apart in x
} stretch;

typedef struct {
  bool in_place;
  bool is_flat;  // whether a row of few channels is copied as one long pixel
  stretch along[2];
  int64_t pitch, size;              // the elements of a copied pixel, and of the whole copy
  int64_t pixel[3], tap[2], input;  // steps between the box's images, rows and columns, and so on
} window;

// Few channels gain nothing from being consecutive.
static bool can_stay(const layer *l) {
  bool can = sizeof(ow_t) == sizeof(ow_real) && !is_lanewise(l) &&
             (l->x.channel == 1 || l->inputs < FEW_CHANNELS);
  for (int d = 0; d < 2; d++) {
    const axis a = l->axes[d];
    can &= a.padding <= 0 && span_of(a, a.out) - a.padding <= a.in;
  }
  return can;
}

static window copied_window(const layer *l, const tiling *t) {
  const axis across = l->axes[1];
  window w = {.input = is_lanewise(l) ? OW_TILE_COLUMNS : 1};
  w.is_flat = l->inputs < FEW_CHANNELS && !is_lanewise(l) && l->x.channel == 1 &&
              l->x.step[1] == l->inputs && across.stride <= across.taps && across.dilation == 1;
  w.pitch = w.is_flat ? l->inputs : ow_ceil_div(l->inputs * w.input, OW_LANES) * OW_LANES;
  // Pixels that are a multiple of 512 bytes apart would share a few sets of the cache.
  if (w.pitch * sizeof(ow_real) % 512 == 0) w.pitch += 64 / sizeof(ow_real);
  int64_t step = w.pitch;
  for (int d = 1; d >= 0; d--) {
    const axis a = l->axes[d];
    const int64_t count = t->size[d + 1];
    const bool skips = count * a.taps < span_of(a, count);
    w.along[d] = skips ? (stretch){a.taps, count, a.stride} : (stretch){1, span_of(a, count), 1};
    w.pixel[d + 1] = skips ? step : step * a.stride;
    w.tap[d] = step * (skips ? count : a.dilation);
    step *= w.along[d].runs * w.along[d].length;
  }
  w.pixel[0] = step;
  w.size = step * t->size[0] + OW_LANES;  // the last vector may reach beyond the last pixel
  return w;
}

static window window_of(const layer *l, const tiling *t) {
  if (!can_stay(l)) return copied_window(l, t);
  window w = {.in_place = true, .pixel[0] = l->x.image, .input = l->x.channel};
  for (int d = 0; d < 2; d++) {
    w.pixel[d + 1] = l->axes[d].stride * l->x.step[d];
    w.tap[d] = l->axes[d].dilation * l->x.step[d];
  }
  return w;
}

// The offset of each term of a sum from its pixel's, in the order of the packed filters.
static const int64_t *term_offsets(const layer *l, const window *w) {
  term_order o = order_of(l);
  int64_t first = 0, *table = even_offsets(depth_of(l), 0), *next = table;
  o.step[o.input] = w->input;
  for (int d = 0; d < 2; d++) {
    o.step[o.down + d] = l->flipped ? -w->tap[d] : w->tap[d];
    first += l->flipped * (l->axes[d].taps - 1) * w->tap[d];
  }
  for (int64_t i = 0; i < o.size[0]; i++) {
    for (int64_t j = 0; j < o.size[1]; j++) {
      for (int64_t k = 0; k < o.size[2]; k++)
        *next++ = first + i * o.step[0] + j * o.step[1] + k * o.step[2];
    }
  }
  return table;
}

// The offset of each pixel of a box, and then those of the spare rows.
static void pixel_offsets(const window *w, const box *b, int64_t *table) {
  for (int64_t n = 0; n < b->size[0]; n++) {
    for (int64_t y = 0; y < b->size[1]; y++) {
      for (int64_t x = 0; x < b->size[2]; x++)
        *table++ = n * w->pixel[0] + y * w->pixel[1] + x * w->pixel[2];
    }
  }
  memset(table, 0, with_spare(0) * sizeof *table);
}

// One run of pixels. `row` is in x, or is NULL if the row is padding.
static void copy_run(const layer *l, const window *w, const panel *q, ow_t *row, int64_t left,
                     ow_real *to) {
  const stretch s = w->along[1];
  const int64_t begin = count_below(0, left, s.step, s.length);
  const int64_t end = row ? count_below(l->axes[1].in, left, s.step, s.length) : begin;
  for (int64_t at = 0; at < begin * w->pitch; at += OW_LANES) put(to + at, ow_splat(0));
  const int64_t parts = is_lanewise(l) ? l->inputs : 1;
  for (int64_t c = 0; c < parts && begin < end; c++) {
    run r = {.step = s.step * l->x.step[1], .count = end - begin, .pitch = w->pitch};
    r.tensor = row + (left + begin * s.step) * l->x.step[1] + c * l->x.channel;
    r.packed = to + begin * w->pitch + c * w->input;
    r.lanes = is_lanewise(l) ? q->lanes : l->inputs, r.lane_step = parts * l->x.channel;
    if (w->is_flat) r.lanes *= r.count, r.count = 1;
    pack_run(&r);
  }
  for (int64_t at = end * w->pitch; at < s.length * w->pitch; at += OW_LANES)
    put(to + at, ow_splat(0));
}

// Returns the window of a box, for a panel and its siblings. `copy` has room for w->size.
static const ow_real *open_window(const layer *l, const window *w, const box *b, const panel *q,
                                  ow_real *copy) {
  const axis down = l->axes[0], across = l->axes[1];
  const int64_t top = b->first[1] * down.stride - down.padding;
  const int64_t left = b->first[2] * across.stride - across.padding;
  ow_t *x = (ow_t *)l->x.data + b->first[0] * l->x.image + q->group * l->inputs * l->x.channel;
  if (w->in_place) return (ow_real *)x + top * l->x.step[0] + left * l->x.step[1];
  ow_real *to = copy;
  for (int64_t n = 0; n < b->size[0]; n++, x += l->x.image) {
    for (int64_t tap = 0; tap < w->along[0].runs; tap++) {
      for (int64_t i = 0; i < w->along[0].length; i++) {
        const int64_t y = top + tap * down.dilation + i * w->along[0].step;
        ow_t *row = l->x.data && y >= 0 && y < down.in ? x + y * l->x.step[0] : NULL;
        for (int64_t k = 0; k < w->along[1].runs; k++, to += w->along[1].length * w->pitch)
          copy_run(l, w, q, row, left + k * across.dilation, to);
      }
    }
  }
  return copy;
}

#endif
