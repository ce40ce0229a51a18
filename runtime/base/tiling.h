// Cutting an index space into tiles that are compact in every tensor.
#ifndef OPWRIGHT_RUNTIME_BASE_TILING_H_
#define OPWRIGHT_RUNTIME_BASE_TILING_H_

#include "opwright/tensor.h"

void ow_space_swap(ow_space *space, int a, int b);

// If a tensor lies along another dimension than the last, makes that one the last but one, so that
// tiles of the last two dimensions are compact in every tensor. Tells whether it did.
bool ow_space_pair_transposed(ow_space *space);

// The last two dimensions of a space, cut into tiles.
typedef struct {
  int64_t rows, columns, down, across, count;
} ow_tiling;

// Tiles of at most `area` elements. They are as wide as leaves room for `least_rows`.
static inline ow_tiling ow_tiling_of(const ow_space *space, int64_t area, int64_t least_rows) {
  const int outer = space->ndim - 2;
  const int64_t rows = space->shape[outer], columns = space->shape[outer + 1];
  ow_tiling t;
  t.columns = ow_min_i64(columns, area / ow_min_i64(rows, least_rows));
  t.rows = ow_min_i64(rows, area / t.columns);
  t.down = ow_ceil_div(rows, t.rows);
  t.across = ow_ceil_div(columns, t.columns);
  t.count = t.down * t.across;
  for (int d = 0; d < outer; d++) t.count *= space->shape[d];
  return t;
}

// One tile's size, and its first element in each tensor.
typedef struct {
  int64_t rows, columns, offset[OW_MAX_TENSORS];
} ow_tile_place;

static inline void ow_find_tile(ow_tile_place *place, const ow_space *space, const ow_tiling *t,
                                int64_t index) {
  const int outer = space->ndim - 2;
  const int64_t x = index % t->across * t->columns, band = index / t->across;
  const int64_t y = band % t->down * t->rows;
  place->rows = ow_min_i64(t->rows, space->shape[outer] - y);
  place->columns = ow_min_i64(t->columns, space->shape[outer + 1] - x);
  ow_space_offsets(space, outer, band / t->down, place->offset);
  for (int k = 0; k < space->count; k++)
    place->offset[k] += y * space->stride[k][outer] + x * space->stride[k][outer + 1];
}

#endif
