// The register tile of every matrix product: the GEMM's, the convolutions', and a kernel's own.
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

// ow_fma that keeps its place and its sum's register. In a loop that is unrolled by hand, the
// compiler otherwise moves sums about until one is spilled.
OW_INLINE ow_vec ow_pinned_fma(ow_vec a, ow_vec b, ow_vec sum) {
#if defined(OW_TARGET_AVX2) || defined(OW_TARGET_AVX512)
  if (sizeof a[0] == 4) __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  else __asm__ volatile("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif defined(OW_TARGET_NEON)
  if (sizeof a[0] == 4) __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
  else __asm__ volatile("fmla %0.2d, %1.2d, %2.2d" : "+w"(sum) : "w"(a), "w"(b));
#else
  sum = ow_fma(a, b, sum);
#endif
  return sum;
}

// NEON multiplies by one lane, where a splat would take a turn of the arithmetic units.
OW_INLINE ow_vec ow_pinned_scale(ow_real a, ow_vec b, ow_vec sum) {
#ifdef OW_TARGET_NEON
  if (sizeof a == 4) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(b), "w"(a));
  else __asm__ volatile("fmla %0.2d, %1.2d, %2.d[0]" : "+w"(sum) : "w"(b), "w"(a));
  return sum;
#else
  return ow_pinned_fma(ow_splat(a), b, sum);
#endif
}

// One step along the depth: adds a[r][k] times the vectors at b to each row r.
OW_INLINE void ow_multiply_step(ow_sums *sums, int rows, int vectors, bool is_pinned,
                                const ow_real *const a[OW_TILE_ROWS], int64_t k, const ow_real *b) {
  ow_vec factors[OW_TILE_VECTORS];
  OW_UNROLL
  for (int v = 0; v < vectors; v++) factors[v] = ow_load(b, ow_vector_at(v));
  OW_UNROLL
  for (int r = 0; r < rows; r++) {
    const ow_real x = a[r][k];
    OW_UNROLL
    for (int v = 0; v < vectors; v++) {
      sums->at[r][v] = is_pinned ? ow_pinned_scale(x, factors[v], sums->at[r][v])
                                 : ow_fma(ow_splat(x), factors[v], sums->at[r][v]);
    }
  }
}

// For each k below `depth`, adds a[r * a_row + k * a_step] times the vectors at b + k * b_step.
OW_INLINE void ow_multiply_add(ow_sums *sums, int rows, int vectors, int64_t depth,
                               const ow_real *a, int64_t a_row, int64_t a_step, const ow_real *b,
                               int64_t b_step) {
  OW_UNROLL_TWICE
  for (int64_t k = 0; k < depth; k++, a += a_step, b += b_step) {
    const ow_real *column[OW_TILE_ROWS];
    OW_UNROLL
    for (int r = 0; r < rows; r++) column[r] = a + r * a_row;
    ow_multiply_step(sums, rows, vectors, false, column, 0, b);
  }
}

#endif
