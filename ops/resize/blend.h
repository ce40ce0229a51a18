// A weighted sum of lines, with Pillow's arithmetic. Both antialiasing passes are made of it.
#ifndef OPS_RESIZE_BLEND_H_
#define OPS_RESIZE_BLEND_H_

#include "opwright/pixels.h"
#include "weights.h"

OW_KERNEL ow_px splat_word(const void *p) {
  int32_t word;
  memcpy(&word, p, sizeof word);
  return (ow_px)(word + (ow_px_i32){0});
}

// The sums of pixels times the two parts of their weights.
typedef struct {
  ow_px_i16 high[2];
  ow_px_i32 low[4];
} split_sums;

OW_KERNEL void add_term(split_sums *sums, char *const *lines, int64_t at, const term *t) {
  const ow_px a = ow_px_load(lines[0] + at), b = ow_px_load(lines[1] + at), zero = {0};
  const ow_px_i16 low = (ow_px_i16)splat_word(t->low);
#pragma GCC unroll 2
  for (int h = 0; h < 2; h++) {
    const ow_px pairs = h ? ow_px_zip_high(a, b, 1) : ow_px_zip_low(a, b, 1);
    sums->high[h] += ow_px_dot_bytes(pairs, splat_word(t->high));
    sums->low[2 * h] += ow_px_dot_pairs((ow_px_i16)ow_px_zip_low(pairs, zero, 1), low);
    sums->low[2 * h + 1] += ow_px_dot_pairs((ow_px_i16)ow_px_zip_high(pairs, zero, 1), low);
  }
}

// The positive weights of a window add up to less than 2, so the upper half of the total fits in 16
// bits, even if its two parts wrap around. The lower half cannot change the rounded result.
OW_KERNEL ow_px_i16 round_split(ow_px_i16 high, ow_px_i32 first_lows, ow_px_i32 last_lows) {
  enum { FRACTION = WEIGHT_BITS - 16 };
  const ow_px_i16 carry = ow_px_pack_i16(first_lows >> 16, last_lows >> 16);
  return (high + carry + (1 << (FRACTION - 1))) >> FRACTION;
}

OW_KERNEL void blend_fixed(char *to, char *const *lines, int64_t at, const term *terms,
                           int64_t count) {
  split_sums sums = {0};
  add_term(&sums, lines, at, terms);
#pragma GCC unroll 2
  for (int64_t k = 1; k < count; k++) add_term(&sums, lines + 2 * k, at, terms + k);
  ow_px_store(to, ow_px_pack_u8(round_split(sums.high[0], sums.low[0], sums.low[1]),
                                round_split(sums.high[1], sums.low[2], sums.low[3])));
}

// In order and without FMA, as Pillow does on x86-64.
OW_KERNEL void blend_double(char *to, char *const *lines, int64_t at, const term *terms,
                            int64_t count) {
  enum { PARTS = sizeof(double) / sizeof(ow_t), PART_BYTES = OW_PX_BYTES / PARTS };
  ow_px_f64 sums[PARTS] = {0};
  for (int64_t k = 0; k < count; k++) {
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

OW_KERNEL void blend_terms(char *restrict to, int64_t bytes, char *const *restrict lines,
                           int64_t from, const term *restrict terms, int64_t count) {
  int64_t at = 0;
  do {
    if (FIXED_POINT) blend_fixed(to + at, lines, from + at, terms, count);
    else blend_double(to + at, lines, from + at, terms, count);
  } while ((at += OW_PX_BYTES) < bytes);
}

// `bytes` of line `i` of the result, a whole number of vectors, from `lines` at offset `from`.
// `lines` begins at the window. The line after the window may be read too, and counts for nothing.
OW_KERNEL void blend(char *to, int64_t bytes, char *const *lines, int64_t from,
                     const axis_weights *axis, int64_t i) {
  const int64_t count = (uint32_t)(axis->windows[i].count + TAPS_PER_TERM - 1) / TAPS_PER_TERM;
  const term *terms = terms_of(axis, i);
  // With a constant count, the weights stay in registers.
  if (FIXED_POINT && count == 1) blend_terms(to, bytes, lines, from, terms, 1);
  else if (count == 2) blend_terms(to, bytes, lines, from, terms, 2);
  else if (FIXED_POINT && count == 3) blend_terms(to, bytes, lines, from, terms, 3);
  else blend_terms(to, bytes, lines, from, terms, count);
}

#endif
