// The product that every convolution comes down to. One operand is read through tables of offsets,
// so no image is unfolded:
//
//   sums[r][lane] = start[r][lane] + the sum over k of a[row_at[r] + step_at[k]] * b[k][lane]
//
// With pixels for r and taps for k this is the convolution; the other way round, grad_weight.
#ifndef OPS_CONV2D_MULTIPLY_H_
#define OPS_CONV2D_MULTIPLY_H_

#include "move.h"
#include "wishes.h"

// The longest chain of additions before one joins the total. It bounds the rounding error, and
// keeps that much of b in the first-level cache.
enum { CHAIN = 192, SHORT_ROWS = 4 };

// b, start and sums have rows of OW_TILE_COLUMNS. row_at and sums have room for with_spare(rows).
typedef struct {
  int64_t rows, depth, lanes;
  bool lanewise;  // whether `a` has a value for each lane, and not one for all
  const ow_real *a, *b;
  const int64_t *row_at, *step_at;
  const ow_real *start;  // one row for all; or NULL to add to the sums
  ow_real *sums;
  wishes *ahead;
} product;

OW_INLINE int64_t with_spare(int64_t rows) { return rows + SHORT_ROWS - 1; }

// A table for with_spare(count) rows that are `pitch` apart. The spare ones are at offset 0.
static int64_t *even_offsets(int64_t count, int64_t pitch) {
  int64_t *table = ow_scratch(int64_t, with_spare(count));
  for (int64_t k = 0; k < with_spare(count); k++) table[k] = k < count ? k * pitch : 0;
  return table;
}

static inline ow_real *scratch_rows(int64_t rows) {
  return ow_scratch(ow_real, rows * OW_TILE_COLUMNS);
}

static const ow_real zero_row[OW_TILE_COLUMNS];

OW_INLINE void multiply_tile(const product *p, bool lanewise, int rows, int vectors, int64_t top) {
  const ow_real *a[OW_TILE_ROWS], *b = p->b;
  EACH(r, rows) a[r] = p->a + p->row_at[top + r];
  ow_sums tile = ow_sums_zero();
  grant(p->ahead, lanewise ? MOST_AT_ONCE : p->depth / 3);
  OW_UNROLL_TWICE
  for (int64_t k = 0; k < p->depth; k++, b += OW_TILE_COLUMNS) {
    const int64_t at = p->step_at[k];
    OW_EACH_SUM(r, v, rows, vectors) {
      const ow_vec x = lanewise ? get(a[r] + at + v * OW_LANES) : ow_splat(a[r][at]);
      tile.at[r][v] = ow_fma(x, get(b + v * OW_LANES), tile.at[r][v]);
    }
  }
  ow_real *sums = p->sums + top * OW_TILE_COLUMNS;
  const ow_real *start = p->start ? p->start : sums;
  const int64_t pitch = p->start ? 0 : OW_TILE_COLUMNS;
  OW_EACH_SUM(r, v, rows, vectors) {
    put(sums + r * OW_TILE_COLUMNS + v * OW_LANES,
        get(start + r * pitch + v * OW_LANES) + tile.at[r][v]);
  }
}

// Whole tiles, and then one or two short ones, so that little is wasted on spare rows.
OW_INLINE void multiply_rows(const product *p, bool lanewise, int vectors) {
  int64_t top = 0;
  for (int64_t left; (left = p->rows - top) > SHORT_ROWS; top += OW_TILE_ROWS) {
    if (left > OW_TILE_ROWS && left <= 2 * SHORT_ROWS) break;
    multiply_tile(p, lanewise, OW_TILE_ROWS, vectors, top);
  }
  for (; top < p->rows; top += SHORT_ROWS) multiply_tile(p, lanewise, SHORT_ROWS, vectors, top);
}

OW_INLINE void multiply_lanes(const product *p, bool lanewise) {
  OW_UNROLL
  for (int vectors = 1; vectors <= OW_TILE_VECTORS; vectors++) {
    if (vectors == ow_ceil_div(p->lanes, OW_LANES)) multiply_rows(p, lanewise, vectors);
  }
}

static void multiply(const product *whole) {
  product p = *whole;
  int64_t done = 0;
  do {
    p.depth = ow_min_i64(whole->depth - done, CHAIN);
    if (p.lanewise) multiply_lanes(&p, true);
    else multiply_lanes(&p, false);
    p.b += CHAIN * OW_TILE_COLUMNS, p.step_at += CHAIN, p.start = NULL;
  } while ((done += CHAIN) < whole->depth);
}

#endif
