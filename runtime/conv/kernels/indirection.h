// Pointers to the inputs of a tile's results in x, so that the direct sum needs no copy of them.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_INDIRECTION_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_INDIRECTION_H_

#include "layout.h"

typedef struct {
  const layer *l;
  chain chain;
  const ow_real *x;  // the group's first channel
  struct {
    int64_t y, x, offset;  // from the first input of a result
  } segments[MOST_SEGMENTS];
  const ow_real *a[MOST_SEGMENTS][ROWS];
  ow_real cut[ROWS][LONGEST_CHAIN];  // copies of the segments that are partly padding
} indirection;

static void start_chain(indirection *w, int64_t group, int64_t index) {
  const layer *l = w->l;
  const ow_convolution *c = &l->conv;
  w->chain = chain_at(&l->segments, index);
  w->x = (ow_real *)c->x.data + group * c->inputs;
  const int64_t tap = w->chain.first * l->segment_taps;
  int64_t row = tap / c->axes[1].taps, column = tap % c->axes[1].taps;
  for (int64_t s = 0; s < w->chain.count; s++) {
    const int64_t y = row * c->axes[0].dilation, x = column * c->axes[1].dilation;
    w->segments[s].y = y, w->segments[s].x = x;
    w->segments[s].offset = offset_of(&c->x, (place){0, y, x}) + w->chain.offset;
    if ((column += l->segment_taps) == c->axes[1].taps) column = 0, row++;
  }
}

// These two are for a result that reaches into the padding. `corner` counts elements, and may lie
// outside x.
OW_INLINE void find_taps(indirection *w, int r, int64_t corner, int64_t top, int64_t left) {
  const uint64_t height = w->l->conv.axes[0].in, width = w->l->conv.axes[1].in;
  for (int64_t s = 0, count = w->chain.count; s < count; s++) {
    const bool is_inside = (top + w->segments[s].y < height) & (left + w->segments[s].x < width);
    w->a[s][r] = is_inside ? w->x + (corner + w->segments[s].offset) : zeros;
  }
}

OW_OUTLINE void find_rows(indirection *w, int r, int64_t corner, int64_t top, int64_t left) {
  const ow_convolution *c = &w->l->conv;
  const int64_t length = w->chain.length;
  for (int64_t s = 0; s < w->chain.count; s++) {
    const int64_t y = top + w->segments[s].y, x = left + w->segments[s].x;
    const int64_t begin = ow_max_i64(-x * c->inputs - w->chain.offset, 0);
    const int64_t end = ow_min_i64((c->axes[1].in - x) * c->inputs - w->chain.offset, length);
    const int64_t at = corner + w->segments[s].offset;
    if (y < 0 || y >= c->axes[0].in || begin >= end) {
      w->a[s][r] = zeros;
    } else if (end - begin == length) {
      w->a[s][r] = w->x + at;
    } else {
      ow_real *copy = memset(w->cut[r] + s * length, 0, length * sizeof(ow_real));
      memcpy(copy + begin, w->x + (at + begin), (end - begin) * sizeof(ow_real));
      w->a[s][r] = copy;
    }
  }
}

// Fills rows `r` to `rows` of w->a for the results from `at` on, and moves `at` past them.
OW_INLINE void find_inputs(indirection *w, place *at, int r, int rows) {
  const ow_convolution *c = &w->l->conv;
  const ow_axis *down = &c->axes[0], *across = &c->axes[1];
  const int64_t count = w->chain.count;
  const int64_t lowest = down->in - 1 - (down->taps - 1) * down->dilation;
  const int64_t rightmost = across->in - 1 - (across->taps - 1) * across->dilation;
  const int64_t apart = across->stride * c->x.step[1];
  for (; r < rows; r++, step_on(at, down->out, across->out)) {
    const int64_t top = at->y * down->stride - down->padding;
    const int64_t left = at->x * across->stride - across->padding;
    const int64_t corner = offset_of(&c->x, (place){at->image, top, left});
    if (top < 0 || left < 0 || top > lowest || left > rightmost) {
      if (w->l->segment_taps > 1) find_rows(w, r, corner, top, left);
      else find_taps(w, r, corner, top, left);
    } else if (!r && left + (ROWS - 1) * across->stride <= rightmost) {  // and so are the others
      for (int64_t k = 0; k < count; k++) {
        const ow_real *first = w->x + corner + w->segments[k].offset;
        EACH(i, ROWS) w->a[k][i] = first + i * apart;
      }
      at->x += rows - 1;
      return step_on(at, down->out, across->out);
    } else {
      const ow_real *first = w->x + corner;
      for (int64_t k = 0; k < count; k++) w->a[k][r] = first + w->segments[k].offset;
    }
  }
}

#endif
