// The transpose of a square that vectors hold, a row in each.
//
//   ow_vec rows[OW_LANES];
//   OW_UNROLLED(r, OW_LANES) rows[r] = ow_load(x + r * pitch, i);
//   ow_transpose(rows);
#ifndef OPWRIGHT_TRANSPOSE_H_
#define OPWRIGHT_TRANSPOSE_H_

#include "opwright/simd.h"

// Transposes `side` rows, read as the type `vector`. `side` is the number of its lanes; or the
// number in a segment of 16 bytes, and each segment then has a square of its own.
//
// Zips transpose the segments, at one instruction a row on every ISA. Rounds that swap whole
// segments do the rest.
#define OW_TRANSPOSE(vector, rows, side)                                                 \
  do {                                                                                   \
    typedef __typeof__((vector){0} == 0) order;                                          \
    order lane;                                                                          \
    enum { WIDTH = sizeof lane / sizeof lane[0], SEGMENT = 16 / sizeof lane[0] };        \
    OW_UNROLLED(k, WIDTH) lane[k] = k;                                                   \
    const order zip = lane - (lane % SEGMENT + 1) / 2 + lane % 2 * WIDTH;                \
    OW_UNROLLED(level, __builtin_ctz(side)) {                                            \
      const __typeof__(lane[0]) bit = 1 << level;                                        \
      const order swap = lane - (lane & bit) + (((lane & bit) != 0) & WIDTH);            \
      const bool zips = bit < SEGMENT;                                                   \
      const order low = zips ? zip : swap, high = zips ? zip + SEGMENT / 2 : swap + bit; \
      vector next[side];                                                                 \
      OW_UNROLLED(k, side) {                                                             \
        const int first = zips ? k - (k % SEGMENT + 1) / 2 : k & ~bit;                   \
        const int second = first + (zips ? SEGMENT / 2 : bit);                           \
        const order picked = k & (zips ? 1 : bit) ? high : low;                          \
        next[k] = __builtin_shuffle((vector)rows[first], (vector)rows[second], picked);  \
      }                                                                                  \
      OW_UNROLLED(k, side) rows[k] = (__typeof__(rows[0]))next[k];                       \
    }                                                                                    \
  } while (0)

OW_INLINE void ow_transpose_f32(ow_vf32 *rows) { OW_TRANSPOSE(ow_vf32, rows, OW_LANES_F32); }
OW_INLINE void ow_transpose_f64(ow_vf64 *rows) { OW_TRANSPOSE(ow_vf64, rows, OW_LANES_F64); }

// `rows` is an array of as many vectors as one has lanes.
#define ow_transpose(rows) \
  _Generic(*(rows), ow_vf32: ow_transpose_f32, ow_vf64: ow_transpose_f64)(rows)

#endif
