// A weighted sum of lines, with Pillow's arithmetic. Both antialiasing passes are made of it.
#ifndef OPS_RESIZE_BLEND_H_
#define OPS_RESIZE_BLEND_H_

#include "opwright/pixels.h"
#include "weights.h"

OW_KERNEL ow_px_i16 splat_pair(const int16_t *pair) {
  int32_t both;
  memcpy(&both, pair, sizeof both);
  return (ow_px_i16)(both + (ow_px_i32){0});
}

// Exact in 32 bits: the positive weights of a window add up to less than 2.
OW_KERNEL void blend_fixed(char *to, char *const *lines, int64_t at, const term *terms, int count) {
  const ow_px zero = {0};
  ow_px_i32 high[4], low[4];
#pragma GCC unroll 4
  for (int q = 0; q < 4; q++) high[q] = (ow_px_i32){0}, low[q] = high[q] + (1 << (WEIGHT_BITS - 1));
  for (int k = 0; k < count; k++) {
    const ow_px a = ow_px_load(lines[2 * k] + at), b = ow_px_load(lines[2 * k + 1] + at);
#pragma GCC unroll 4
    for (int q = 0; q < 4; q++) {
      const ow_px half = q < 2 ? ow_px_zip_low(a, b, 1) : ow_px_zip_high(a, b, 1);
      const ow_px pairs = q % 2 ? ow_px_zip_high(half, zero, 1) : ow_px_zip_low(half, zero, 1);
      high[q] += ow_px_dot_pairs((ow_px_i16)pairs, splat_pair(terms[k].high));
      low[q] += ow_px_dot_pairs((ow_px_i16)pairs, splat_pair(terms[k].low));
    }
  }
#pragma GCC unroll 4
  for (int q = 0; q < 4; q++) low[q] = ((high[q] << LOW_BITS) + low[q]) >> WEIGHT_BITS;
  ow_px_store(to, ow_px_pack_u8(ow_px_pack_i16(low[0], low[1]), ow_px_pack_i16(low[2], low[3])));
}

// In order and without FMA, as Pillow does on x86-64.
OW_KERNEL void blend_double(char *to, char *const *lines, int64_t at, const term *terms,
                            int count) {
  enum { PARTS = sizeof(double) / sizeof(ow_t), PART_BYTES = OW_PX_BYTES / PARTS };
  ow_px_f64 sums[PARTS] = {0};
  for (int k = 0; k < count; k++) {
#pragma GCC unroll 4
    for (int q = 0; q < PARTS; q++) {
      const char *from = lines[k] + at + q * PART_BYTES;
      sums[q] += (OW_FLOATING ? ow_px_load_f32(from) : ow_px_load_u16(from)) * terms[k].weight;
    }
  }
#pragma GCC unroll 4
  for (int q = 0; q < PARTS; q++) {
    if (OW_FLOATING) ow_px_store_f32(to + q * PART_BYTES, sums[q]);
    else ow_px_store_u16(to + q * PART_BYTES, sums[q] + 0.5);
  }
}

// The last vector may overlap the one before it.
OW_KERNEL void blend_terms(char *restrict to, int64_t bytes, char *const *restrict lines,
                           const term *restrict terms, int count) {
  const int64_t last = bytes - OW_PX_BYTES;
  for (int64_t at = 0;; at = ow_min_i64(at + OW_PX_BYTES, last)) {
    if (FIXED_POINT) blend_fixed(to + at, lines, at, terms, count);
    else blend_double(to + at, lines, at, terms, count);
    if (at == last) break;
  }
}

// Line `i` of the result, from `lines` of at least a vector each. The line after the window may be
// read too, and counts for nothing.
OW_KERNEL void blend(char *to, int64_t bytes, char *const *lines, const axis_weights *axis,
                     int64_t i) {
  const window w = axis->windows[i];
  const int count = (w.count + TAPS_PER_TERM - 1) / TAPS_PER_TERM;
  // With a constant count, the weights stay in registers.
  if (count == 1) blend_terms(to, bytes, lines, terms_of(axis, i), 1);
  else if (count == 2) blend_terms(to, bytes, lines, terms_of(axis, i), 2);
  else blend_terms(to, bytes, lines, terms_of(axis, i), count);
}

#endif
