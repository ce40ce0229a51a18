// Products of a few queries with keys and values that are read where they lie.
#ifndef OPS_ATTENTION_GEMV_H_
#define OPS_ATTENTION_GEMV_H_

#include "rows.h"

// Rows of consecutive elements, whose length is a multiple of LINE.
typedef struct {
  const ow_t *data;
  int64_t pitch, length;
} kv_rows;

// Rows of another form are copied to `spare`, which is allocated on first use for `most` rows.
static kv_rows kv_rows_of(view x, int64_t first, int64_t count, ow_t **spare, int64_t most) {
  const int64_t pitch = x.position / (int64_t)sizeof(ow_t), length = ow_round_up(x.length, LINE);
  if (x.step == 1 && x.length == length) return (kv_rows){row_of(&x, first), pitch, length};
  if (!*spare) *spare = memset(ow_scratch(ow_t, most * length), 0, most * length * sizeof(ow_t));
  ow_copy_2d(*spare, (int64_t[]){length, 1}, row_of(&x, first), (int64_t[]){pitch, x.step}, count,
             x.length, sizeof(ow_t));
  return (kv_rows){*spare, length, length};
}

// In the order of memory, which the processor's own prefetcher follows best.
OW_INLINE void prefetch_rows(kv_rows x, int64_t first, int64_t count) {
  for (int64_t j = first; j < first + count; j++)
    prefetch((const char *)(x.data + j * x.pitch), x.length * sizeof(ow_t));
}

// A dot product has LINE running sums on every ISA, which are then folded in halves.
enum { PARTS = LINE / OW_LANES, AT_ONCE = OW_LANES < 4 ? OW_LANES : 4 };

OW_INLINE void dot_some(ow_vec *dots, const ow_real *query, const ow_t *const *rows,
                        int64_t length) {
  ow_vec sums[AT_ONCE][PARTS];
  OW_EACH_SUM(j, v, AT_ONCE, PARTS) sums[j][v] = ow_splat(0);
  for (int64_t d = 0; d < length; d += LINE) {
    OW_EACH_SUM(v, j, PARTS, AT_ONCE) {
      const ow_index i = {d + v * OW_LANES, OW_LANES};
      sums[j][v] = ow_fma(get(query + i.offset), ow_load(rows[j], i), sums[j][v]);
    }
  }
  OW_EACH_SUM(j, level, AT_ONCE, __builtin_ctz(PARTS)) {
    const int half = PARTS / 2 >> level;
    OW_UNROLL
    for (int v = 0; v < half; v++) sums[j][v] += sums[j][v + half];
  }
  OW_UNROLL
  for (int j = 0; j < AT_ONCE; j++) dots[j] = sums[j][0];
}

// The products of a query with OW_LANES keys, one in each lane.
OW_INLINE ow_vec dot_keys(const ow_real *query, const ow_t *const *rows, int64_t length) {
  ow_vec dots[OW_LANES];
  OW_UNROLL
  for (int j = 0; j < OW_LANES; j += AT_ONCE) dot_some(dots + j, query, rows + j, length);
  // Each round halves the vectors, and the lanes that hold one key's sums.
  OW_UNROLLED(level, __builtin_ctz(OW_LANES)) {
    const int half = OW_LANES / 2 >> level;
    const ow_mask low = ow_lane_numbers() + (((ow_lane_numbers() & half) != 0) & (OW_LANES - half));
    OW_UNROLLED(l, OW_LANES / 2) {
      const ow_vec a = dots[l], b = dots[l + half];
      if (l < half) dots[l] = __builtin_shuffle(a, b, low) + __builtin_shuffle(a, b, low + half);
    }
  }
  return dots[0];
}

// A weight of zero cancels even an infinity or a NaN.
OW_INLINE void add_columns(ow_real *to, const ow_real *weights, const ow_t *values, int64_t pitch,
                           int64_t count, int vectors) {
  ow_vec sums[8];
  OW_UNROLL
  for (int v = 0; v < vectors; v++) sums[v] = ow_splat(0);
  for (int64_t j = 0; j < count; j++, values += pitch) {
    if (weights[j] == 0) continue;
    OW_UNROLL
    for (int v = 0; v < vectors; v++) {
      sums[v] = ow_fma(ow_splat(weights[j]), ow_load(values, ow_vector_at(v)), sums[v]);
    }
  }
  OW_UNROLL
  for (int v = 0; v < vectors; v++) put(to + v * OW_LANES, get(to + v * OW_LANES) + sums[v]);
}

// Adds `count` weighted values from `first` to a query's sums.
static void add_values(ow_real *to, const ow_real *weights, kv_rows values, int64_t first,
                       int64_t count) {
  const ow_t *start = values.data + first * values.pitch;
  int64_t e = 0;
  OW_UNROLL
  for (int level = 3; level >= 0; level--) {
    for (; e + (OW_LANES << level) <= values.length; e += OW_LANES << level) {
      add_columns(to + e, weights + first, start + e, values.pitch, count, 1 << level);
    }
  }
}

#endif
