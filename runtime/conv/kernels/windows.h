// Finds the inputs of a tile's results in x, so that the direct sum needs no copy of them.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_WINDOWS_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_WINDOWS_H_

#include "layout.h"

typedef struct {
  int64_t image, y, x;
} place;

// Counting along the rows of images with size[0] x size[1] places.
OW_INLINE place place_at(const int64_t size[2], int64_t index) {
  const int64_t line = index / size[1];
  return (place){line / size[0], line % size[0], index % size[1]};
}

OW_INLINE void step_on(place *p, const int64_t size[2]) {
  if (++p->x < size[1]) return;
  p->x = 0;
  if (++p->y == size[0]) p->y = 0, p->image++;
}

typedef struct {
  const layer *l;
  chain chain;
  const float *x;  // the group's first channel
  struct {
    int64_t y, x, offset;  // from the corner of a window
  } segments[MOST_SEGMENTS];
  const float *a[MOST_SEGMENTS][ROWS];
  float cut[ROWS][LONGEST_CHAIN];  // copies of the segments that are partly padding
} windows;

static void start_chain(windows *w, int64_t group, int64_t index) {
  const layer *l = w->l;
  const plan *p = &l->plan;
  w->chain = chain_at(&p->segments, index);
  w->x = l->x + group * p->inputs;
  const int64_t tap = w->chain.first * p->segment_taps;
  int64_t row = tap / p->shape.kernel[1], column = tap % p->shape.kernel[1];
  for (int64_t s = 0; s < w->chain.count; s++) {
    const int64_t y = row * p->shape.dilation[0], x = column * p->shape.dilation[1];
    w->segments[s].y = y, w->segments[s].x = x;
    w->segments[s].offset = (y * l->size[1] + x) * l->pixel + w->chain.offset;
    if ((column += p->segment_taps) == p->shape.kernel[1]) column = 0, row++;
  }
}

// These two are for a window that reaches into the padding. `corner` counts floats, and may lie
// outside x.
OW_INLINE void find_taps(windows *w, int r, int64_t corner, int64_t top, int64_t left) {
  const uint64_t height = w->l->size[0], width = w->l->size[1];
  for (int64_t s = 0, count = w->chain.count; s < count; s++) {
    const bool is_inside = (top + w->segments[s].y < height) & (left + w->segments[s].x < width);
    w->a[s][r] = is_inside ? w->x + (corner + w->segments[s].offset) : zeros;
  }
}

NOINLINE void find_rows(windows *w, int r, int64_t corner, int64_t top, int64_t left) {
  const layer *l = w->l;
  const int64_t length = w->chain.length, inputs = l->plan.inputs;
  for (int64_t s = 0; s < w->chain.count; s++) {
    const int64_t y = top + w->segments[s].y, x = left + w->segments[s].x;
    const int64_t begin = ow_max_i64(-x * inputs - w->chain.offset, 0);
    const int64_t end = ow_min_i64((l->size[1] - x) * inputs - w->chain.offset, length);
    const int64_t at = corner + w->segments[s].offset;
    if (y < 0 || y >= l->size[0] || begin >= end) {
      w->a[s][r] = zeros;
    } else if (end - begin == length) {
      w->a[s][r] = w->x + at;
    } else {
      float *copy = memset(w->cut[r] + s * length, 0, length * sizeof(float));
      memcpy(copy + begin, w->x + (at + begin), (end - begin) * sizeof(float));
      w->a[s][r] = copy;
    }
  }
}

// Fills w->a for `rows` results from `at` on, and moves `at` past them.
OW_INLINE void find_windows(windows *w, place *at, int rows) {
  const layer *l = w->l;
  const ow_conv_shape *s = &l->plan.shape;
  const int64_t count = w->chain.count;
  const int64_t lowest = l->size[0] - 1 - (s->kernel[0] - 1) * s->dilation[0];
  const int64_t rightmost = l->size[1] - 1 - (s->kernel[1] - 1) * s->dilation[1];
  const int64_t apart = s->stride[1] * l->pixel;
  for (int r = 0; r < rows; r++, step_on(at, l->out)) {
    const int64_t top = at->y * s->stride[0] - s->padding[0];
    const int64_t left = at->x * s->stride[1] - s->padding[1];
    const int64_t corner = ((at->image * l->size[0] + top) * l->size[1] + left) * l->pixel;
    if (top < 0 || left < 0 || top > lowest || left > rightmost) {
      if (l->plan.segment_taps > 1) find_rows(w, r, corner, top, left);
      else find_taps(w, r, corner, top, left);
    } else if (!r && left + (ROWS - 1) * s->stride[1] <= rightmost) {  // and so are the others
      for (int64_t k = 0; k < count; k++) {
        const float *first = w->x + corner + w->segments[k].offset;
        EACH(i, ROWS) w->a[k][i] = first + i * apart;
      }
      at->x += rows - 1;
      return step_on(at, l->out);
    } else {
      const float *first = w->x + corner;
      for (int64_t k = 0; k < count; k++) w->a[k][r] = first + w->segments[k].offset;
    }
  }
}

#endif
