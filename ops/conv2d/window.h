// The part of x that a box reads: copied, with its padding, to working memory where the channels of
// a pixel are consecutive; or read in place, if that would do as well.
#ifndef OPS_CONV2D_WINDOW_H_
#define OPS_CONV2D_WINDOW_H_

#include "boxes.h"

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

static window window_of(const layer *l, const tiling *t, bool may_stay) {
  const planes *x = &l->x;
  window w = {may_stay && sizeof(ow_t) == sizeof(ow_real) && !is_lanewise(l) &&
              (x->channel == 1 || l->inputs < 8)};
  for (int d = 0; d < 2; d++) {
    const axis a = l->axes[d];
    w.in_place &=
        a.padding <= 0 && (a.out - 1) * a.stride + (a.taps - 1) * a.dilation - a.padding < a.in;
    w.pixel[d + 1] = a.stride * x->step[d], w.tap[d] = a.dilation * x->step[d];
  }
  w.pixel[0] = x->image, w.input = x->channel;
  if (w.in_place) return w;

  w.input = is_lanewise(l) ? OW_TILE_COLUMNS : 1;
  w.is_flat = l->inputs < 8 && !is_lanewise(l) && x->channel == 1 && x->step[1] == l->inputs &&
              l->axes[1].stride <= l->axes[1].taps && l->axes[1].dilation == 1;
  w.pitch = w.is_flat ? l->inputs : ow_ceil_div(l->inputs * w.input, OW_LANES) * OW_LANES;
  // Pixels that are a multiple of 512 bytes apart would share a few sets of the cache.
  if (w.pitch * sizeof(ow_real) % 512 == 0) w.pitch += 64 / sizeof(ow_real);
  w.size = w.pitch;
  for (int d = 1; d >= 0; d--) {
    const axis a = l->axes[d];
    const int64_t count = t->size[d + 1],
                  span = (count - 1) * a.stride + (a.taps - 1) * a.dilation + 1;
    const bool skips = count * a.taps < span;
    w.along[d] = skips ? (stretch){a.taps, count, a.stride} : (stretch){1, span, 1};
    w.pixel[d + 1] = w.size * (skips ? 1 : a.stride),
                w.tap[d] = w.size * (skips ? count : a.dilation);
    w.size *= w.along[d].runs * w.along[d].length;
  }
  w.pixel[0] = w.size, w.size = w.size * t->size[0] + OW_LANES;  // for the last whole vector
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

// Fills a table from even_offsets, whose spare rows stay valid.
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
  const int64_t begin = ow_min_i64(ow_ceil_div(ow_max_i64(-left, 0), s.step), s.length);
  const int64_t end =
      row ? ow_min_i64(ow_ceil_div(ow_max_i64(l->axes[1].in - left, 0), s.step), s.length) : begin;
  for (int64_t at = 0; at < begin * w->pitch; at += OW_LANES) put(to + at, ow_splat(0));
  if (begin < end) {
    run r = {row + (left + begin * s.step) * l->x.step[1],
             s.step * l->x.step[1],
             l->x.channel,
             end - begin,
             l->inputs,
             to + begin * w->pitch,
             w->pitch};
    if (w->is_flat) r.lanes *= r.count, r.count = 1;
    if (is_lanewise(l)) r.lane_step *= l->inputs, r.lanes = q->lanes;
    for (int64_t c = is_lanewise(l) ? l->inputs : 1; c > 0;
         c--, r.tensor += l->x.channel, r.packed += w->input)
      pack_run(&r);
  }
  for (int64_t at = end * w->pitch; at < s.length * w->pitch; at += OW_LANES)
    put(to + at, ow_splat(0));
}

// Returns the window of a box, for a panel and its siblings. `copy` has room for w->size.
static const ow_real *open_window(const layer *l, const window *w, const box *b, const panel *q,
                                  ow_real *copy) {
  const axis down = l->axes[0], across = l->axes[1];
  const int64_t top = b->first[1] * down.stride - down.padding,
                left = b->first[2] * across.stride - across.padding;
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
