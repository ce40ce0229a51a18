// The product for operands that are packed in each call. It reads a window through tables of
// offsets, so no image is unfolded, and the other operand keeps the order that it has in memory:
//
//   sums[r][lane] = start[r][lane] + the sum over k of a[row_at[r] + step_at[k]] * b[k][lane]
//
// With pixels for r and terms for k this is the convolution; the other way round, the gradient of
// its filters.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_INDEXED_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_INDEXED_H_

#include "window.h"

// The longest chain of additions before one joins the total. It bounds the rounding error, and
// keeps that much of b in the first-level cache.
enum { SHORT_CHAIN = 192, SHORT_ROWS = 4 };

// b, start and sums have rows of PANEL. row_at and sums have room for with_spare(rows).
typedef struct {
  int64_t rows, depth, lanes;
  bool is_lanewise;  // whether `a` has a value for each lane, and not one for all
  const ow_real *a, *b;
  const int64_t *row_at, *step_at;
  const ow_real *start;  // one row for all; or NULL to add to the sums
  ow_real *sums;
  prefetch_queue *queue;
} indexed_product;

OW_INLINE int64_t with_spare(int64_t rows) { return rows + SHORT_ROWS - 1; }

// The offset in a window of each term of a sum from its pixel's, in the order of move_filters.
static const int64_t *term_offsets(const ow_convolution *c, const window *w) {
  term_order o = order_of(c);
  int64_t first = 0, *table = ow_scratch(int64_t, with_spare(ow_depth_of(c))), *next = table;
  o.step[o.input] = w->x.channel;
  for (int d = 0; d < 2; d++) {
    const int64_t tap = w->axes[d].dilation * w->x.step[d];
    o.step[o.down + d] = c->flipped ? -tap : tap;
    first += c->flipped * (c->axes[d].taps - 1) * tap;
  }
  for (int64_t i = 0; i < o.size[0]; i++) {
    for (int64_t j = 0; j < o.size[1]; j++) {
      for (int64_t k = 0; k < o.size[2]; k++)
        *next++ = first + i * o.step[0] + j * o.step[1] + k * o.step[2];
    }
  }
  memset(next, 0, with_spare(0) * sizeof *next);
  return table;
}

// The offset in a window of each pixel of a box.
static void pixel_offsets(const window *w, const box *b, int64_t *table) {
  const ow_planes x = w->x;
  const int64_t down = w->axes[0].stride, across = w->axes[1].stride;
  for (int64_t n = 0; n < b->size[0]; n++) {
    for (int64_t i = 0; i < b->size[1]; i++) {
      for (int64_t k = 0; k < b->size[2]; k++)
        *table++ = offset_of(&x, (place){n, i * down, k * across});
    }
  }
  memset(table, 0, with_spare(0) * sizeof *table);
}

// As ow_multiply_step, with a vector of `a` in place of each element.
OW_INLINE void multiply_lanewise(ow_sums *sums, int rows, int vectors, const ow_real *const a[ROWS],
                                 int64_t k, const ow_real *b) {
  OW_EACH_SUM(r, v, rows, vectors) {
    sums->at[r][v] = ow_fma(get(a[r] + k + v * OW_LANES), get(b + v * OW_LANES), sums->at[r][v]);
  }
}

OW_INLINE void multiply_tile(const indexed_product *p, bool is_lanewise, int rows, int vectors,
                             int64_t top) {
  const ow_real *a[ROWS], *b = p->b;
  EACH(r, rows) a[r] = p->a + p->row_at[top + r];
  ow_sums tile = ow_sums_zero();
  prefetch(p->queue, is_lanewise ? LINES_AT_ONCE : p->depth / 3);
  OW_UNROLL_TWICE
  for (int64_t k = 0; k < p->depth; k++, b += PANEL) {
    const int64_t at = p->step_at[k];
    if (is_lanewise) multiply_lanewise(&tile, rows, vectors, a, at, b);
    else ow_multiply_step(&tile, rows, vectors, false, a, at, b);
  }
  ow_real *sums = p->sums + top * PANEL;
  const ow_real *start = p->start ? p->start : sums;
  const int64_t pitch = p->start ? 0 : PANEL;
  OW_EACH_SUM(r, v, rows, vectors) {
    put(sums + r * PANEL + v * OW_LANES, get(start + r * pitch + v * OW_LANES) + tile.at[r][v]);
  }
}

// Whole tiles, and then one or two short ones, so that little is wasted on spare rows.
OW_INLINE void multiply_rows(const indexed_product *p, bool is_lanewise, int vectors) {
  int64_t top = 0;
  for (int64_t left; (left = p->rows - top) > SHORT_ROWS; top += ROWS) {
    if (left > ROWS && left <= 2 * SHORT_ROWS) break;
    multiply_tile(p, is_lanewise, ROWS, vectors, top);
  }
  for (; top < p->rows; top += SHORT_ROWS) multiply_tile(p, is_lanewise, SHORT_ROWS, vectors, top);
}

OW_INLINE void multiply_lanes(const indexed_product *p, bool is_lanewise) {
  EACH(v, OW_TILE_VECTORS) {
    if (v + 1 == ow_ceil_div(p->lanes, OW_LANES)) multiply_rows(p, is_lanewise, v + 1);
  }
}

OW_OUTLINE void multiply_indexed(const indexed_product *whole) {
  indexed_product p = *whole;
  int64_t done = 0;
  do {
    p.depth = ow_min_i64(whole->depth - done, SHORT_CHAIN);
    if (p.is_lanewise) multiply_lanes(&p, true);
    else multiply_lanes(&p, false);
    p.b += SHORT_CHAIN * PANEL, p.step_at += SHORT_CHAIN, p.start = NULL;
  } while ((done += SHORT_CHAIN) < whole->depth);
}

#endif
