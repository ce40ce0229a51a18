// Moves rows between strided tensors and working memory, where they are ow_real in whole vectors.
#ifndef OPS_ATTENTION_ROWS_H_
#define OPS_ATTENTION_ROWS_H_

#include "opwright/gemm/tile.h"
#include "opwright/transpose.h"
#include "problem.h"

typedef ow_vec unaligned_vec __attribute__((aligned(sizeof(ow_real))));
OW_INLINE ow_vec get(const ow_real *p) { return *(const unaligned_vec *)p; }
OW_INLINE void put(ow_real *p, ow_vec x) { *(unaligned_vec *)p = x; }

OW_INLINE ow_real *zeros(int64_t count) {
  return memset(ow_scratch(ow_real, count), 0, count * sizeof(ow_real));
}

// ow_load, of elements that are `step` apart.
OW_INLINE ow_vec load_strided(const ow_t *row, int64_t step, ow_index i) {
  if (__builtin_expect(step == 1, true)) return ow_load(row, i);
  ow_t lanes[OW_LANES] = {};
  for (int l = 0; l < i.count; l++) lanes[l] = row[(i.offset + l) * step];
  return ow_load(lanes, ow_vector_at(0));
}

OW_INLINE void prefetch(const char *start, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(start + at);
}

// The rows of one head often lie pages apart, where the processor does not look ahead by itself.
OW_INLINE void prefetch_later_row(const view *x, int64_t row, int64_t end) {
  enum { AHEAD = 8 };
  if (row + AHEAD < end) prefetch(row_of(x, row + AHEAD), x->length * sizeof(ow_t));
}

// Pads each row's last vector with zeros. Returns whether all elements are finite.
static bool read_rows(ow_real *to, int64_t pitch, view from, int64_t first, int64_t count) {
  ow_mask not_finite = (ow_vec){} != 0;
  for (int64_t r = 0; r < count; r++, to += pitch) {
    const ow_t *row = row_of(&from, first + r);
    prefetch_later_row(&from, first + r, first + count);
    OW_FOR(i, ow_row_of(from.length), ({
             const ow_vec x = load_strided(row, from.step, i);
             not_finite |= (ow_mask)(x - x);
             put(to + i.offset, x);
           }));
  }
  return !ow_any((ow_vi32)(not_finite != 0));
}

// Adding zero removes a zero's sign, which would depend on how many weights of zero were skipped.
static void write_rows(view to, int64_t first, int64_t count, const ow_real *from, int64_t pitch,
                       ow_real factor) {
  for (int64_t r = 0; r < count; r++, from += pitch) {
    ow_t *row = row_of(&to, first + r);
    prefetch_later_row(&to, first + r, first + count);
    if (to.step == 1) {
      OW_FOR(i, ow_row_of(to.length), ow_store(row, i, get(from + i.offset) * factor + 0));
    } else {
      for (int64_t e = 0; e < to.length; e++) ow_put(row + e * to.step, from[e] * factor + 0);
    }
  }
}

// Works in whole squares, for which both sides must have room.
static void transpose(ow_real *to, int64_t to_pitch, const ow_real *from, int64_t from_pitch,
                      int64_t rows, int64_t columns, ow_real factor) {
  for (int64_t r = 0; r < rows; r += OW_LANES) {
    for (int64_t c = 0; c < columns; c += OW_LANES) {
      ow_vec square[OW_LANES];
      OW_UNROLLED(l, OW_LANES) square[l] = get(from + (r + l) * from_pitch + c) * factor;
      ow_transpose(square);
      OW_UNROLLED(l, OW_LANES) put(to + (c + l) * to_pitch + r, square[l]);
    }
  }
}

#endif
