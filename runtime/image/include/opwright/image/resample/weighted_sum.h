// A weighted sum of lines, with Pillow's arithmetic. Both antialiasing passes are made of it.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_WEIGHTED_SUM_H_
#define OPWRIGHT_IMAGE_RESAMPLE_WEIGHTED_SUM_H_

#include "opwright/image/resample/weights.h"
#include "opwright/pixels.h"

OW_KERNEL ow_px splat_word(const void *p) {
  int32_t word;
  memcpy(&word, p, sizeof word);
  return (ow_px)(word + (ow_px_i32){0});
}

enum { PARTS = sizeof(double) / sizeof(ow_t), PART_BYTES = OW_PX_BYTES / PARTS };

// A vector of the result, while its terms are added. In fixed point, pixels are multiplied by the
// two parts of their weights. Members that the dtype does not use are empty.
typedef struct {
  ow_px_i16 high[FIXED_POINT ? 2 : 0];
  ow_px_i32 low[FIXED_POINT ? 4 : 0];
  ow_px_f64 parts[FIXED_POINT ? 0 : PARTS];
} sums;

OW_KERNEL void add_fixed(sums *s, char *const *lines, int64_t at, const term *t) {
  const ow_px a = ow_px_load(lines[0] + at), b = ow_px_load(lines[1] + at), zero = {0};
  const ow_px_i16 low = (ow_px_i16)splat_word(t->low);
  OW_UNROLLED(h, 2) {
    const ow_px pairs = h ? ow_px_zip_high(a, b, 1) : ow_px_zip_low(a, b, 1);
    s->high[h] += ow_px_dot_bytes(pairs, splat_word(t->high));
    s->low[2 * h] += ow_px_dot_pairs((ow_px_i16)ow_px_zip_low(pairs, zero, 1), low);
    s->low[2 * h + 1] += ow_px_dot_pairs((ow_px_i16)ow_px_zip_high(pairs, zero, 1), low);
  }
}

// The positive weights of a window add up to less than 2, so the upper half of the total fits in 16
// bits, even if its two parts wrap around. The lower half cannot change the rounded result.
OW_KERNEL ow_px_i16 round_split(ow_px_i16 high, ow_px_i32 first_lows, ow_px_i32 last_lows) {
  enum { FRACTION = WEIGHT_BITS - 16 };
  const ow_px_i16 carry = ow_px_pack_i16(first_lows >> 16, last_lows >> 16);
  return (high + carry + (1 << (FRACTION - 1))) >> FRACTION;
}

OW_KERNEL void store_fixed(char *to, const sums *s) {
  ow_px_store(to, ow_px_pack_u8(round_split(s->high[0], s->low[0], s->low[1]),
                                round_split(s->high[1], s->low[2], s->low[3])));
}

typedef int32_t part_i32 __attribute__((vector_size(OW_PX_BYTES / 2), aligned(1), may_alias));

OW_KERNEL ow_px_f64 load_part(const char *from) {
  if (OW_DTYPE == ow_int32) return __builtin_convertvector(*(const part_i32 *)from, ow_px_f64);
  return OW_FLOATING ? ow_px_load_f32(from) : ow_px_load_u16(from);
}

// Ties go away from zero, as in Pillow. A sum beyond the range saturates, where Pillow's overflows.
OW_KERNEL part_i32 round_to_int32(ow_px_f64 v) {
  typedef OW_PX(int64_t) bits;
  const bits sign = (bits)v & INT64_MIN, half = (bits)(0.5 + (ow_px_f64){0});
  const ow_px_f64 moved = v + (ow_px_f64)(half | sign);
  const bits low = (bits)(moved < INT32_MIN), high = (bits)(moved > INT32_MAX);
  const bits within = ((bits)moved & ~(low | high)) | (low & (bits)(INT32_MIN + (ow_px_f64){0})) |
                      (high & (bits)(INT32_MAX + (ow_px_f64){0}));
  return __builtin_convertvector((ow_px_f64)within, part_i32);
}

// In order and without FMA, as Pillow does on x86-64.
OW_KERNEL void add_double(sums *s, const char *from, double weight) {
#pragma GCC unroll 4
  for (int q = 0; q < PARTS; q++, from += PART_BYTES) {
    s->parts[q] += load_part(from) * weight;
  }
}

OW_KERNEL void store_double(char *to, const sums *s) {
#pragma GCC unroll 4
  for (int q = 0; q < PARTS; q++, to += PART_BYTES) {
    if (OW_FLOATING) ow_px_store_f32(to, s->parts[q]);
    else if (OW_DTYPE == ow_int32) *(part_i32 *)to = round_to_int32(s->parts[q]);
    else ow_px_store_u16(to, s->parts[q] + 0.5);
  }
}

// Term `k` of a window, whose lines and terms begin at `lines` and `terms`.
OW_KERNEL void add_term(sums *s, char *const *lines, int64_t at, const term *terms, int64_t k) {
  if (FIXED_POINT) add_fixed(s, lines + 2 * k, at, terms + k);
  else add_double(s, lines[k] + at, terms[k].weight);
}

OW_KERNEL void store_sums(char *to, const sums *s) {
  if (FIXED_POINT) store_fixed(to, s);
  else store_double(to, s);
}

OW_KERNEL int64_t term_count(const axis_weights *axis, int64_t i) {
  return (uint32_t)(axis->windows[i].count + TAPS_PER_TERM - 1) / TAPS_PER_TERM;
}

OW_KERNEL void sum_terms(char *restrict to, int64_t bytes, char *const *restrict lines,
                         int64_t from, const term *restrict terms, int64_t count) {
  int64_t at = 0;
  do {
    sums s = {};
    add_term(&s, lines, from + at, terms, 0);
#pragma GCC unroll 2
    for (int64_t k = 1; k < count; k++) add_term(&s, lines, from + at, terms, k);
    store_sums(to + at, &s);
  } while ((at += OW_PX_BYTES) < bytes);
}

// `bytes` of line `i` of the result, a whole number of vectors, from `lines` at offset `from`.
// `lines` begins at the window. The line after the window may be read too, and counts for nothing.
OW_KERNEL void weighted_sum(char *to, int64_t bytes, char *const *lines, int64_t from,
                            const axis_weights *axis, int64_t i) {
  const int64_t count = term_count(axis, i);
  const term *terms = terms_of(axis, i);
  // With a constant count, the weights stay in registers.
  if (FIXED_POINT && count == 1) sum_terms(to, bytes, lines, from, terms, 1);
  else if (count == 2) sum_terms(to, bytes, lines, from, terms, 2);
  else if (FIXED_POINT && count == 3) sum_terms(to, bytes, lines, from, terms, 3);
  else sum_terms(to, bytes, lines, from, terms, count);
}

// Prefetchers follow only so many rows at once, and rows may share a set of the L1 cache. A tall
// window is therefore swept a few rows at a time, with the sums of a stretch kept in memory.
enum { SWEEP_TERMS = 6 / TAPS_PER_TERM, SWEEP_VECTORS = 4096 / OW_PX_BYTES };

OW_KERNEL void sweep(sums *restrict all, int64_t vectors, char *const *restrict lines, int64_t from,
                     const term *restrict terms, int64_t count, bool is_first) {
  for (int64_t v = 0; v < vectors; v++) {
    sums s = is_first ? (sums){} : all[v];
#pragma GCC unroll 8
    for (int64_t k = 0; k < count; k++) add_term(&s, lines, from + v * OW_PX_BYTES, terms, k);
    all[v] = s;
  }
}

// Below these sizes, keeping the sums in memory costs more than it saves.
OW_KERNEL bool pays_to_sweep(int64_t bytes, const axis_weights *axis, int64_t i) {
  return bytes >= 2048 && term_count(axis, i) > 2 * SWEEP_TERMS;
}

// As `weighted_sum`, for a window of at least SWEEP_TERMS terms.
OW_KERNEL void weighted_sum_in_sweeps(char *to, int64_t bytes, char *const *lines, int64_t from,
                                      const axis_weights *axis, int64_t i) {
  const int64_t count = term_count(axis, i);
  const term *terms = terms_of(axis, i);
  sums all[SWEEP_VECTORS];
  for (int64_t at = 0; at < bytes; at += SWEEP_VECTORS * OW_PX_BYTES) {
    const int64_t vectors = ow_min_i64((bytes - at) / OW_PX_BYTES, SWEEP_VECTORS);
    sweep(all, vectors, lines, from + at, terms, SWEEP_TERMS, true);
    int64_t k = SWEEP_TERMS;
    for (; k + SWEEP_TERMS <= count; k += SWEEP_TERMS) {
      sweep(all, vectors, lines + k * TAPS_PER_TERM, from + at, terms + k, SWEEP_TERMS, false);
    }
    for (int64_t v = 0; v < vectors; v++) {
      const int64_t offset = at + v * OW_PX_BYTES;
      sums s = all[v];
      for (int64_t rest = k; rest < count; rest++) add_term(&s, lines, from + offset, terms, rest);
      store_sums(to + offset, &s);
    }
  }
}

#endif
