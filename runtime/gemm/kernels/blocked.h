// The general product, blocked as in GotoBLAS. A task computes one block of c. A slab of b is
// packed to stay in the second-level cache, and each tile's rows of a stay in the first while they
// meet all its panels, CHAIN (BLIS's kc) at a time.
#ifndef OPWRIGHT_RUNTIME_GEMM_KERNELS_BLOCKED_H_
#define OPWRIGHT_RUNTIME_GEMM_KERNELS_BLOCKED_H_

#include "epilogue.h"
#include "opwright/interrupt.h"
#include "pack.h"
#include "runtime/base/scratch.h"
#include "runtime/base/threads.h"

enum {
  // Processors with AVX-512 have at least twice the second-level cache.
  MOST_SLAB_BYTES = 512 * 1024,
  SLAB = MOST_SLAB_BYTES / (OW_VECTOR_BYTES == 64 ? 1 : 2) / sizeof(ow_real),
  BLOCK_COLUMNS = SLAB / CHAIN,
  BLOCK_ROWS = 24 * GROUP,
  PANELS_FOR_A_COPY = 4,             // with fewer, the rows of a are read where they lie
  THREAD_PRODUCTS = 1 << 18,         // less work is not worth waking a thread for
  SMALL_WORK = THREAD_PRODUCTS / 8,  // a product of less is one block
  SET_UP = 16,                       // the work for an element of c, beside its products
};

// One tile's rows of a, against the panels of one chain of a slab.
typedef struct {
  const ow_real *a, *b;
  int64_t a_row;  // 1 if packed by columns
  int64_t depth, columns, panel_size;
  ow_real *sums;
  int64_t pitch;
  bool is_first;   // else it adds to the sums
  ow_matrix next;  // the rows of a to prefetch meanwhile, if any
} strip;

OW_INLINE void multiply_tile(const strip *s, int rows, int vectors, bool by_columns,
                             const ow_real *b, ow_real *to) {
  ow_sums sums = ow_sums_zero();
  OW_EACH_SUM(r, v, rows, vectors) {
    if (v * OW_VECTOR_BYTES % 64 == 0) __builtin_prefetch(to + r * s->pitch + v * OW_LANES, 1);
  }
  if (by_columns)
    ow_multiply_add(&sums, rows, vectors, s->depth, s->a, 1, OW_TILE_ROWS, b, OW_TILE_COLUMNS);
  else ow_multiply_add(&sums, rows, vectors, s->depth, s->a, s->a_row, 1, b, OW_TILE_COLUMNS);
  const int64_t pitch = s->pitch;
  if (!s->is_first) {
    OW_EACH_SUM(r, v, rows, vectors) sums.at[r][v] += ow_load(to + r * pitch, ow_vector_at(v));
  }
  OW_EACH_SUM(r, v, rows, vectors) ow_store(to + r * pitch, ow_vector_at(v), sums.at[r][v]);
}

OW_INLINE void multiply_panels(const strip *s, int rows, bool by_columns) {
  const ow_real *b = s->b;
  const int64_t lines = s->next.data ? ow_ceil_div(s->depth * size_of(s->next.dtype), 64) : 0;
  const int64_t share = (unsigned)lines / (unsigned)ow_ceil_div(s->columns, OW_TILE_COLUMNS) + 1;
  for (int64_t at = 0, line = 0; at < s->columns; at += OW_TILE_COLUMNS, b += s->panel_size) {
    for (const int64_t last = ow_min_i64(line + share, lines); line < last; line++) {
      for (int r = 0; r < OW_TILE_ROWS; r++)
        __builtin_prefetch((char *)submatrix(s->next, r, 0).data + 64 * line, 0, 2);
    }
    const int64_t vectors = ow_ceil_div(s->columns - at, OW_LANES);
    if (vectors >= OW_TILE_VECTORS)
      multiply_tile(s, rows, OW_TILE_VECTORS, by_columns, b, s->sums + at);
    else if (vectors == 1) multiply_tile(s, rows, 1, by_columns, b, s->sums + at);
    else if (OW_TILE_VECTORS > 2 && vectors == 2)
      multiply_tile(s, rows, 2, by_columns, b, s->sums + at);
    else if (OW_TILE_VECTORS > 3)
      multiply_tile(s, rows, OW_TILE_VECTORS - 1, by_columns, b, s->sums + at);
  }
}

OW_INLINE void multiply_rows(const strip *s, int rows, bool by_columns) {
  if (rows > 4) multiply_panels(s, 6, by_columns);
  else if (rows > 2) multiply_panels(s, 4, by_columns);
  else multiply_panels(s, 2, by_columns);
}

OW_OUTLINE void multiply_strip(const strip *s, int rows, bool by_columns) {
  if (OW_IS_BASELINE) multiply_panels(s, ow_round_up(rows, 2), by_columns);
  else if (by_columns) multiply_rows(s, rows, true);
  else multiply_rows(s, rows, false);
}

// Up to GROUP rows of a, against a slab. `s` describes the first row and the whole slab.
static void multiply_group(strip s, ow_matrix a, int rows, ow_real *packed) {
  const strip slab = s;
  const bool by_columns = a.row == 1 && a.column != 1;
  const bool in_place =
      a.dtype == OW_DTYPE && a.column == 1 && s.columns < PANELS_FOR_A_COPY * OW_TILE_COLUMNS;
  const int tiles = ow_ceil_div(rows, OW_TILE_ROWS),
            chains = ow_max_i64(ow_ceil_div(slab.depth, CHAIN), 1);
  // The order follows a through memory.
  for (int step = 0; step < tiles * chains; step++) {
    const int row = (by_columns ? step % tiles : step / chains) * OW_TILE_ROWS;
    const int k = (by_columns ? step / tiles : step % chains) * CHAIN;
    const int count = ow_min_i64(OW_TILE_ROWS, rows - row);
    const ow_matrix part = submatrix(a, row, k);
    s.depth = ow_min_i64(CHAIN, slab.depth - k);
    s.b = slab.b + k * OW_TILE_COLUMNS;
    s.sums = slab.sums + row * s.pitch;
    s.is_first = slab.is_first && !k;
    if (a.column == 1)
      s.next =
          k + CHAIN < slab.depth ? submatrix(part, 0, CHAIN) : submatrix(a, row + OW_TILE_ROWS, 0);
    if (by_columns) {
      if (!row) pack_columns_of_a(packed, part, rows, s.depth);
      s.a = packed + row * PADDED_CHAIN;
    } else if (in_place && count % 2 == 0) {
      s.a = part.data, s.a_row = a.row;
    } else {
      pack_rows_of_a(packed, part, count, s.depth);
      s.a = packed, s.a_row = PADDED_CHAIN;
    }
    multiply_strip(&s, count, by_columns);
  }
}

static bool lies_by_columns(const ow_product *p) {
  return p->c.row == 1 && p->c.column != 1 && p->m > 1;
}

static void finish_group(const ow_product *p, int64_t row, int64_t column, ow_matrix sums, int rows,
                         int64_t columns, ow_real *transposed) {
  if (sums.data == submatrix(p->c, row, column).data && !p->bias.data && !p->activation) return;
  if (!lies_by_columns(p)) {
    for (int r = 0; r < rows; r++)
      finish_row(p, row + r, column, submatrix(sums, r, 0).data, columns);
    return;
  }
  const ow_product across = transposed_product(p);
  for (int r = 0; r < rows; r += OW_LANES)
    pack_transposed(transposed + r, GROUP, submatrix(sums, r, 0), lanes_at(r, rows).count, columns);
  for (int64_t c = 0; c < columns; c++)
    finish_row(&across, column + c, row, transposed + c * GROUP, rows);
}

static void multiply_block(const ow_product *p, int64_t row, int64_t column, int64_t rows,
                           int64_t columns) {
  const int64_t width = ow_round_up(columns, OW_TILE_COLUMNS);
  const int64_t slab_depth =
      p->k * width <= SLAB ? p->k : ow_min_i64(p->k, ow_max_i64(SLAB / width / CHAIN, 1) * CHAIN);
  const bool in_one_slab = slab_depth == p->k;
  const bool sums_in_c = p->c.dtype == OW_DTYPE && p->c.column == 1 && p->bias.data != p->c.data &&
                         columns % OW_LANES == 0 && rows % 2 == 0 && in_one_slab;
  ow_real *slab = ow_scratch(ow_real, (slab_depth | 1) * width);
  ow_real *packed = ow_scratch(ow_real, GROUP * ow_max_i64(PADDED_CHAIN, width));
  ow_matrix sums = submatrix(p->c, row, column);
  if (!sums_in_c) {
    sums = (ow_matrix){NULL, OW_DTYPE, width | 64 / sizeof(ow_real), 1};
    sums.data = ow_scratch(ow_real, (in_one_slab ? GROUP : rows + 1) * sums.row);
  }
  for (int64_t k = 0; !k || k < p->k; k += slab_depth + !slab_depth) {
    const int64_t depth = ow_min_i64(slab_depth, p->k - k);
    if (k) ow_check_interrupt();
    pack_b(slab, submatrix(p->b, k, column), depth, columns);
    for (int64_t first = 0; first < rows; first += GROUP) {
      const int count = ow_min_i64(GROUP, rows - first);
      const ow_matrix own = submatrix(sums, in_one_slab && !sums_in_c ? 0 : first, 0);
      const strip whole = {.b = slab,
                           .depth = depth,
                           .columns = columns,
                           .panel_size = panel_size(depth),
                           .sums = own.data,
                           .pitch = own.row,
                           .is_first = !k};
      multiply_group(whole, submatrix(p->a, row + first, k), count, packed);
      if (k + depth == p->k) finish_group(p, row + first, column, own, count, columns, packed);
    }
  }
}

typedef struct {
  const ow_product *p;
  int64_t down, across;  // how many blocks
} blocking;

// Where block `index` of `blocks` starts, among `size` elements that go in `unit`s.
static int64_t block_start(int64_t index, int64_t blocks, int64_t size, int64_t unit) {
  return ow_min_i64(size, ow_ceil_div(size, unit) * index / blocks * unit);
}

static void multiply_blocks(void *context, int64_t begin, int64_t end) {
  const blocking *job = context;
  const ow_product *p = job->p;
  for (int64_t index = begin; index < end; index++) {
    const int64_t y = index / job->across, x = index % job->across;
    const int64_t row = block_start(y, job->down, p->m, OW_TILE_ROWS);
    const int64_t column = block_start(x, job->across, p->n, OW_TILE_COLUMNS);
    const int64_t rows = block_start(y + 1, job->down, p->m, OW_TILE_ROWS) - row;
    const int64_t columns = block_start(x + 1, job->across, p->n, OW_TILE_COLUMNS) - column;
    if (index > begin) ow_check_interrupt();
    const ow_scratch_mark mark = ow_scratch_top();
    if (rows && columns) multiply_block(p, row, column, rows, columns);
    ow_scratch_release(mark);
  }
}

// In cycles, roughly. Only ratios matter.
static double cost_of(const blocking *job, int threads) {
  const ow_product *p = job->p;
  const double rows = ow_ceil_div(ow_round_up(p->m, 2), job->down);
  const double columns = ow_round_up(ow_ceil_div(p->n, job->across), OW_LANES);
  const double for_a = p->a.column == 1 ? 0.2 : p->a.row == 1 ? 0.8 : 4;
  const double for_b = p->b.column == 1 ? 0.7 : p->b.row == 1 ? 1 : 4;
  const double for_c = lies_by_columns(p) ? 1.5 : 0;
  const double block = p->k * (rows * columns / (2 * OW_LANES) + rows * for_a + columns * for_b) +
                       rows * columns * for_c;
  return ow_ceil_div(job->down * job->across, threads) * block;
}

// The blocks that fit the caches, or more if the threads then share them better.
static blocking best_blocking(const ow_product *p, int threads) {
  const blocking fewest = {p, ow_ceil_div(p->m, BLOCK_ROWS), ow_ceil_div(p->n, BLOCK_COLUMNS)};
  blocking best = fewest;
  double lowest = cost_of(&best, threads);
  for (int64_t across = fewest.across; threads > 1 && across < fewest.across + threads; across++) {
    const int64_t down = ow_round_up(fewest.down * across, threads) / across;
    for (blocking other = {p, down, across}; other.down <= down + 1; other.down++) {
      const double cost = cost_of(&other, threads);
      if (cost < lowest) best = other, lowest = cost;
    }
  }
  return best;
}

// Either operand can take either part, with the same bits. Weights are best left unpacked, as a.
static void multiply_blocked(const ow_product *p) {
  const double work = (double)p->m * p->n * (p->k + SET_UP);
  // Choosing would take longer than a poor choice does.
  if (work < SMALL_WORK) return multiply_block(p, 0, 0, p->m, p->n);
  const int threads = fmin(ow_threads_at_hand(), 1 + work / THREAD_PRODUCTS);
  const ow_product transposed = transposed_product(p);
  blocking job = best_blocking(p, threads), other = best_blocking(&transposed, threads);
  if (cost_of(&other, threads) < cost_of(&job, threads)) job = other;
  ow_parallel_for(job.down * job.across, threads > 1 ? 1 : INT64_MAX, multiply_blocks, &job);
}

#endif
