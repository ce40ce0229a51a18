// Copies of the operands, in the order that the register tile reads them.
#ifndef OPWRIGHT_RUNTIME_GEMM_KERNELS_PACK_H_
#define OPWRIGHT_RUNTIME_GEMM_KERNELS_PACK_H_

#include "elements.h"
#include "opwright/transpose.h"

enum {
  GROUP = 48,  // rows of a that go together: whole tiles, and whole vectors when transposed
  PADDED_CHAIN = CHAIN + 64 / sizeof(ow_real),  // rows this far apart share no set of the cache
};

// Row r of `x`, whose columns are consecutive, becomes lane r of `count` vectors, `pitch` apart.
// Lanes from `rows` on repeat the last row.
OW_INLINE void pack_transposed_as(ow_dtype dtype, ow_real *to, int64_t pitch, ow_matrix x, int rows,
                                  int64_t count) {
  int64_t at = 0;
  for (; at + OW_LANES <= count; at += OW_LANES) {
    ow_vec v[OW_LANES];
    OW_UNROLLED(r, OW_LANES) {
      v[r] = load_as(dtype, x.data, (ow_index){ow_min_i64(r, rows - 1) * x.row + at, OW_LANES});
    }
    ow_transpose(v);
    OW_UNROLLED(k, OW_LANES) ow_store(to + (at + k) * pitch, ow_vector_at(0), v[k]);
  }
  for (; at < count; at++) {
    for (int r = 0; r < OW_LANES; r++) {
      const ow_index i = {ow_min_i64(r, rows - 1) * x.row + at, 1};
      to[at * pitch + r] = load_as(dtype, x.data, i)[0];
    }
  }
}

static void pack_transposed(ow_real *to, int64_t pitch, ow_matrix x, int rows, int64_t count) {
  BY_DTYPE(x.dtype, pack_transposed_as, to, pitch, x, rows, count);
}

// With a spare row, panels start in different sets of the cache.
OW_INLINE int64_t panel_size(int64_t depth) { return (depth | 1) * OW_TILE_COLUMNS; }

OW_INLINE void pack_rows_of_b(ow_dtype dtype, ow_real *to, ow_matrix b, int64_t depth,
                              int64_t columns) {
  b.dtype = dtype;
  for (int64_t k = 0; k < depth; k++) {
    const void *row = submatrix(b, k, 0).data;
    const char *ahead = submatrix(b, ow_min_i64(k + 6, depth - 1), 0).data;
    ow_real *panel = to + k * OW_TILE_COLUMNS;
    int64_t at = 0;
    for (; at + OW_TILE_COLUMNS <= columns; at += OW_TILE_COLUMNS) {
      OW_UNROLL
      for (int v = 0; v < OW_TILE_VECTORS; v++) {
        const ow_index i = {at + v * OW_LANES, OW_LANES};
        if (v * OW_LANES * size_of(dtype) % 64 == 0)
          __builtin_prefetch(ahead + i.offset * size_of(dtype), 0, 2);
        ow_store(panel, ow_vector_at(v), load_as(dtype, row, i));
      }
      panel += panel_size(depth);
    }
    for (int v = 0; at < columns; v++, at += OW_LANES)
      ow_store(panel, ow_vector_at(v), load_as(dtype, row, lanes_at(at, columns)));
  }
}

// Panels of `depth` x OW_TILE_COLUMNS. The last one is filled up to a whole vector.
static void pack_b(ow_real *to, ow_matrix b, int64_t depth, int64_t columns) {
  if (b.column == 1) return BY_DTYPE(b.dtype, pack_rows_of_b, to, b, depth, columns);
  for (int64_t at = 0; at < columns; at += OW_LANES) {
    ow_real *lanes = to + at / OW_TILE_COLUMNS * panel_size(depth) + at % OW_TILE_COLUMNS;
    const ow_matrix part = submatrix(b, 0, at);
    const int count = lanes_at(at, columns).count;
    if (b.row == 1) pack_transposed(lanes, OW_TILE_COLUMNS, ow_transposed(part), count, depth);
    for (int64_t k = 0; b.row != 1 && k < depth; k++) {
      ow_store(lanes + k * OW_TILE_COLUMNS, ow_vector_at(0), ow_splat(0));
      read_row(lanes + k * OW_TILE_COLUMNS, &part, k, count);
    }
  }
}

// One tile's rows, PADDED_CHAIN apart. An odd number is made even with zeros.
static void pack_rows_of_a(ow_real *to, ow_matrix a, int rows, int64_t depth) {
  for (int r = 0; r < rows; r++) read_row(to + r * PADDED_CHAIN, &a, r, depth);
  if (rows % 2) memset(to + rows * PADDED_CHAIN, 0, depth * sizeof *to);
}

// A group whose columns are consecutive in memory, as tiles of [k][OW_TILE_ROWS] that are
// OW_TILE_ROWS * PADDED_CHAIN apart.
static void pack_columns_of_a(ow_real *to, ow_matrix a, int rows, int64_t depth) {
  const ow_matrix columns = ow_transposed(a);
  const bool is_ready = a.dtype == OW_DTYPE && rows == GROUP;
  ow_real converted[GROUP] = {0};
  for (int64_t k = 0; k < depth; k++) {
    const char *ahead = submatrix(a, 0, ow_min_i64(k + 16, depth - 1)).data;
    for (int byte = 0; byte < GROUP * size_of(a.dtype) + 63; byte += 64)
      __builtin_prefetch(ahead + byte);
    if (!is_ready) read_row(converted, &columns, k, rows);
    const ow_real *column = is_ready ? submatrix(a, 0, k).data : converted;
    OW_UNROLL
    for (int r = 0; r < GROUP; r += OW_TILE_ROWS)
      memcpy(to + r * PADDED_CHAIN + k * OW_TILE_ROWS, column + r, OW_TILE_ROWS * sizeof *to);
  }
}

#endif
