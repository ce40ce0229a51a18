// grad_x as convolutions, for the kernels of both devices.
#ifndef OPS_CONV2D_PHASES_H_
#define OPS_CONV2D_PHASES_H_

#include "layer.h"

// The positions of grad_x that are `phase` modulo the stride are reached by every few taps only.
// They are a convolution of the result's gradient with those taps, flipped, at a stride of 1.
// Returns its axis, and the first of the taps and the step between them.
static inline axis transposed_axis(axis a, int64_t phase, int64_t *first, int64_t *step) {
  int64_t common = a.stride;  // the greatest divisor of the stride and the dilation
  for (int64_t rest = a.dilation, before; rest; common = before)
    before = rest, rest = common % rest;
  *step = a.stride / common;
  *first = 0;
  while (*first < a.taps && (phase + a.padding - *first * a.dilation) % a.stride) ++*first;
  const int64_t taps = ow_ceil_div(a.taps - *first, *step), last = *first + (taps - 1) * *step;
  const int64_t padding = (last * a.dilation - phase - a.padding) / a.stride;
  return (axis){a.out, ow_ceil_div(a.in - phase, a.stride), taps, 1, padding, a.dilation / common};
}

static inline int64_t count_phases(const layer *l, int d) {
  return ow_min_i64(l->axes[d].stride, l->axes[d].in);
}

// Whether a stride steps over positions that no tap reads.
static inline bool has_unread_phase(const layer *l) {
  bool found = false;
  for (int d = 0; d < 2; d++) {
    for (int64_t phase = 0, first, step; phase < count_phases(l, d); phase++)
      found |= !transposed_axis(l->axes[d], phase, &first, &step).taps;
  }
  return found;
}

// The convolution that gives one phase of grad_x, for a layer whose x is grad_x and whose y is the
// gradient of its result. It may have no taps.
static inline layer transposed_layer(const layer *l, int64_t phase, int64_t itemsize) {
  const int64_t phases[2] = {phase / count_phases(l, 1), phase % count_phases(l, 1)};
  layer t = {l->images, l->groups, l->outputs, l->inputs};
  t.x = l->y, t.y = l->x, t.w = l->w, t.flipped = true, t.dtype = l->dtype;
  t.w.output = l->w.input, t.w.input = l->w.output;
  for (int d = 0; d < 2; d++) {
    int64_t first, step;
    t.axes[d] = transposed_axis(l->axes[d], phases[d], &first, &step);
    t.y.data = (char *)t.y.data + phases[d] * t.y.step[d] * itemsize;
    t.w.data = (char *)t.w.data + first * t.w.step[d] * itemsize;
    t.y.step[d] *= l->axes[d].stride, t.w.step[d] *= step;
  }
  return t;
}

#endif
