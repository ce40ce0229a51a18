// The register tile of a matrix product, for the GEMM and for kernels that pack their own operands.
//
//   ow_sums sums = ow_sums_zero();
//   ow_multiply_add(&sums, OW_TILE_ROWS, OW_TILE_VECTORS, depth, a, lda, 1, b, OW_TILE_COLUMNS);
//   ... sums.at[row][vector] ...
//
// Each element is one chain of fused multiply-adds along the depth, so its bits do not depend on
// the shape of the tile.
#ifndef OPWRIGHT_GEMM_TILE_H_
#define OPWRIGHT_GEMM_TILE_H_

#include "opwright/elements.h"

// Three quarters of the vector registers hold sums.
#if defined(OW_TARGET_AVX512) || defined(OW_TARGET_NEON)
enum { OW_TILE_ROWS = 6, OW_TILE_VECTORS = 4 };
#else
enum { OW_TILE_ROWS = 6, OW_TILE_VECTORS = 2 };
#endif
enum { OW_TILE_COLUMNS = OW_TILE_VECTORS * OW_LANES };

// The `v`th whole vector of an array, for ow_load and ow_store.
OW_INLINE ow_index ow_vector_at(int64_t v) { return (ow_index){v * OW_LANES, OW_LANES}; }

// Visits a tile. It stays in registers only if `rows` and `vectors` are constants.
#define OW_EACH_SUM(r, v, rows, vectors)     \
  OW_UNROLL                                  \
  for (int r = 0; r < (rows); r++) OW_UNROLL \
  for (int v = 0; v < (vectors); v++)

typedef struct {
  ow_vec at[OW_TILE_ROWS][OW_TILE_VECTORS];
} ow_sums;

OW_INLINE ow_sums ow_sums_zero(void) {
  ow_sums sums;
  OW_EACH_SUM(r, v, OW_TILE_ROWS, OW_TILE_VECTORS) sums.at[r][v] = ow_splat(0);
  return sums;
}

// For each k below `depth`, adds a[r * a_row + k * a_step] times the vectors at b + k * b_step.
OW_INLINE void ow_multiply_add(ow_sums *sums, int rows, int vectors, int64_t depth,
                               const ow_real *a, int64_t a_row, int64_t a_step, const ow_real *b,
                               int64_t b_step) {
  OW_UNROLL_TWICE
  for (int64_t k = 0; k < depth; k++, a += a_step, b += b_step) {
    OW_EACH_SUM(r, v, rows, vectors) {
      sums->at[r][v] = ow_fma(ow_splat(a[r * a_row]), ow_load(b, ow_vector_at(v)), sums->at[r][v]);
    }
  }
}

#endif
