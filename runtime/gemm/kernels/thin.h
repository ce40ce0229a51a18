// GEMV, for up to four rows at once. It is bound by reading b, so b is read once, where it lies.
#ifndef OPWRIGHT_RUNTIME_GEMM_KERNELS_THIN_H_
#define OPWRIGHT_RUNTIME_GEMM_KERNELS_THIN_H_

#include "epilogue.h"
#include "runtime/base/threads.h"

enum {
  FEW_ROWS = 4,
  STRIP = 1024,  // columns whose sums stay in the first-level cache
  AHEAD = 4096,  // bytes of b that are on their way, over all the columns being read
  // Along a consecutive column, product k goes to chain k % SLOTS, on every ISA.
  SLOTS = 64 / sizeof(ow_real),
  PARTS = SLOTS / OW_LANES,
};

typedef struct {
  const ow_product *p;
  ow_real *a;  // converted, and padded with zeros to `pitch`
  int64_t pitch;
  bool by_columns;  // how b is read
} thin_job;

// With ow_fold_parts in its place, GCC spills more in the loop for three rows.
OW_INLINE ow_real fold(ow_vec parts[PARTS]) {
#pragma GCC unroll 2
  for (int half = PARTS / 2; half; half /= 2) {
    for (int k = 0; k < half; k++) parts[k] += parts[k + half];
  }
  ow_vec v = parts[0];
#pragma GCC unroll 4
  for (int half = OW_LANES / 2; half; half /= 2)
    v += __builtin_shuffle(v, ow_lane_numbers() ^ half);
  return v[0];
}

#define EACH_DOT(r, c, part)                      \
  OW_EACH_SUM(c, part, together, PARTS) OW_UNROLL \
  for (int r = 0; r < rows; r++)

// Each column is a dot product with each row. Several at once keep more reads in flight.
OW_INLINE void dots_as(ow_dtype dtype, const thin_job *j, int rows, int together, ow_matrix b,
                       int64_t count, ow_real sums[][STRIP]) {
  const int64_t depth = j->p->k, apart = ow_ceil_div(count, together);
  for (int64_t first = 0; first < apart; first++) {
    const void *columns[FEW_ROWS];
    // Each of them runs on through memory from one iteration to the next.
    OW_UNROLL
    for (int c = 0; c < together; c++)
      columns[c] = submatrix(b, 0, ow_min_i64(first + c * apart, count - 1)).data;
    for (int64_t begin = 0; begin < depth; begin += CHAIN * SLOTS) {
      const int64_t end = ow_min_i64(depth, begin + CHAIN * SLOTS);
      ow_vec dots[FEW_ROWS][FEW_ROWS][PARTS];
      EACH_DOT(r, c, part) dots[r][c][part] = ow_splat(0);
      int64_t k = begin;
      for (; k + SLOTS <= end; k += SLOTS) {
        OW_UNROLL
        for (int c = 0; c < together; c++)
          __builtin_prefetch((const char *)columns[c] + k * size_of(dtype) + AHEAD / together, 0,
                             2);
        EACH_DOT(r, c, part) {
          const ow_index i = {k + part * OW_LANES, OW_LANES};
          dots[r][c][part] = ow_fma(ow_load(j->a + r * j->pitch, i), load_as(dtype, columns[c], i),
                                    dots[r][c][part]);
        }
      }
      if (k < end) {
        ow_real rest[FEW_ROWS][SLOTS] = {0};
        for (int c = 0; c < together; c++) {
          const ow_matrix column = {(void *)columns[c], dtype, 1, 1};
          read_row(rest[c], &column, k, end - k);
        }
        EACH_DOT(r, c, part) {
          dots[r][c][part] = ow_fma(ow_load(j->a + r * j->pitch + k, ow_vector_at(part)),
                                    ow_load(rest[c], ow_vector_at(part)), dots[r][c][part]);
        }
      }
      OW_EACH_SUM(r, c, rows, together) {
        ow_real *sum = &sums[r][first + c * apart];
        *sum = (begin ? *sum : 0) + fold(dots[r][c]);
      }
    }
  }
}

OW_INLINE void dots_by_rows(ow_dtype dtype, const thin_job *j, ow_matrix b, int64_t count,
                            ow_real sums[][STRIP]) {
  if (OW_IS_BASELINE) return dots_as(dtype, j, j->p->m, 1, b, count, sums);
  switch (j->p->m) {
    case 1: return dots_as(dtype, j, 1, 4, b, count, sums);
    case 2: return dots_as(dtype, j, 2, 2, b, count, sums);
    case 3: return dots_as(dtype, j, 3, 2, b, count, sums);
    default: return dots_as(dtype, j, 4, 1, b, count, sums);
  }
}

// Adds `steps` rows of b, each times its element of a, to one row's chains.
OW_INLINE void add_rows(ow_dtype dtype, int steps, const ow_real *a, ow_matrix b, int64_t count,
                        ow_real *chains) {
  ow_vec factors[8];
  OW_UNROLL
  for (int s = 0; s < steps; s++) factors[s] = ow_splat(a[s]);
  OW_FOR(i, ow_row_of(count), ({
           ow_vec chain = ow_load(chains, i);
           OW_UNROLL
           for (int s = 0; s < steps; s++)
             chain = ow_fma(factors[s], load_as(dtype, submatrix(b, s, 0).data, i), chain);
           ow_store(chains, i, chain);
         }));
}

OW_INLINE void axpys_as(ow_dtype dtype, const thin_job *j, ow_matrix b, int64_t count,
                        ow_real sums[][STRIP]) {
  const int64_t rows = j->p->m, depth = j->p->k;
  _Alignas(64) ow_real chains[FEW_ROWS][STRIP];
  b.dtype = dtype;
  for (int r = 0; r < rows; r++) memset(sums[r], 0, count * sizeof(ow_real));
  for (int64_t begin = 0; begin < depth; begin += CHAIN) {
    const int64_t end = ow_min_i64(depth, begin + CHAIN);
    for (int r = 0; r < rows; r++) memset(chains[r], 0, count * sizeof(ow_real));
    for (int64_t k = begin, steps; k < end; k += steps) {
      steps = end - k >= 8 ? 8 : 1;
      for (int r = 0; r < rows; r++) {
        const ow_real *a = j->a + r * j->pitch + k;
        if (steps == 8) add_rows(dtype, 8, a, submatrix(b, k, 0), count, chains[r]);
        else add_rows(dtype, 1, a, submatrix(b, k, 0), count, chains[r]);
      }
    }
    for (int r = 0; r < rows; r++)
      OW_FOR(i, ow_row_of(count), ow_accumulate(sums[r], i, ow_load(chains[r], i)));
  }
}

static void thin_columns(void *context, int64_t begin, int64_t end) {
  const thin_job *j = context;
  const ow_product *p = j->p;
  _Alignas(64) ow_real sums[FEW_ROWS][STRIP];
  const int64_t width =
      ow_round_up(ow_ceil_div(end - begin, ow_ceil_div(end - begin, STRIP)), SLOTS);
  for (int64_t first = begin; first < end; first += width) {
    const int64_t count = ow_min_i64(width, end - first);
    const ow_matrix b = submatrix(p->b, 0, first);
    if (j->by_columns) BY_DTYPE(b.dtype, dots_by_rows, j, b, count, sums);
    else BY_DTYPE(b.dtype, axpys_as, j, b, count, sums);
    for (int r = 0; r < p->m; r++) finish_row(p, r, first, sums[r], count);
  }
}

static bool is_thin(const ow_product *p) {
  return p->m <= FEW_ROWS && p->k && (p->b.row == 1 || p->b.column == 1);
}

static void multiply_thin(const ow_product *p) {
  thin_job j = {p, NULL, ow_round_up(p->k, SLOTS),
                p->b.row == 1 && (p->b.column != 1 || p->k > p->n)};
  j.a = ow_scratch(ow_real, p->m * j.pitch);
  for (int r = 0; r < p->m; r++) {
    memset(j.a + (r + 1) * j.pitch - SLOTS, 0, SLOTS * sizeof(ow_real));
    read_row(j.a + r * j.pitch, &p->a, r, p->k);
  }
  int64_t grain = OW_GRAIN_BYTES / (p->k * size_of(p->b.dtype));
  // Where b is read along its rows, narrow strips would defeat the prefetcher.
  if (!j.by_columns)
    grain = ow_max_i64(grain, ow_min_i64(STRIP, ow_ceil_div(p->n, ow_threads_at_hand())));
  ow_parallel_for(p->n, ow_round_up(grain + !grain, SLOTS), thin_columns, &j);
}

#endif
