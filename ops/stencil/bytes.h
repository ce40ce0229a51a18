// Bytes in vectors of the ISA's full width, which under AVX-512 is twice that of an ow_px. A vector
// of bytes widens to two of 16 bits or four of 32, and narrows back with saturation.
#ifndef OPS_STENCIL_BYTES_H_
#define OPS_STENCIL_BYTES_H_

#include "opwright/image/arithmetic.h"

enum { BYTES = OW_VECTOR_BYTES, SHORTS = BYTES / 2, FLOATS = BYTES / 4 };

OW_INLINE ow_vu8 load_vector(const void *from) { return ow_load_lanes(from, BYTES, 1); }
OW_INLINE void store_vector(void *to, ow_vu8 v) { ow_store_lanes(to, BYTES, 1, v); }

// Where a row has only `left` bytes more, the other lanes load as zero and are not stored.
OW_INLINE ow_vu8 load_at_most(const void *from, int64_t left) {
  return left >= BYTES ? load_vector(from) : ow_load_bytes(from, left, 1);
}
OW_INLINE void store_at_most(void *to, int64_t left, ow_vu8 v) {
  if (left >= BYTES) store_vector(to, v);
  else ow_store_bytes(to, left, 1, v);
}

// For each ISA:
//
//   widen_half(v, half)       one half of the bytes, in order
//   widen_bytes(p)            FLOATS bytes from memory
//   multiply_high(a, b)       a * b >> 16
//   round_to_even(v)          for |v| < 2^31
//   pack_u8, pack_i16         within 16-byte segments, as in pixels.h
//   shuffle_segments(v, p)    each segment in the order of the 16 bytes at `p`
//   straighten_halves(v)      restores the order after one pack
//   straighten_quarters(v)    and after two
#if defined(OW_TARGET_AVX512)
OW_INLINE ow_vu16 widen_half(ow_vu8 v, int half) {
  return (ow_vu16)_mm512_cvtepu8_epi16(half ? _mm512_extracti64x4_epi64((__m512i)v, 1)
                                            : _mm512_castsi512_si256((__m512i)v));
}
OW_INLINE ow_vi32 widen_bytes(const void *p) {
  return (ow_vi32)_mm512_cvtepu8_epi32(_mm_loadu_si128(p));
}
OW_INLINE ow_vu16 multiply_high(ow_vu16 a, uint16_t b) {
  return (ow_vu16)_mm512_mulhi_epu16((__m512i)a, _mm512_set1_epi16(b));
}
OW_INLINE ow_vi32 round_to_even(ow_vf32 v) { return (ow_vi32)_mm512_cvtps_epi32(v); }
OW_INLINE ow_vu8 pack_u8(ow_vi16 a, ow_vi16 b) {
  return (ow_vu8)_mm512_packus_epi16((__m512i)a, (__m512i)b);
}
OW_INLINE ow_vi16 pack_i16(ow_vi32 a, ow_vi32 b) {
  return (ow_vi16)_mm512_packs_epi32((__m512i)a, (__m512i)b);
}
OW_INLINE ow_vu8 shuffle_segments(ow_vu8 v, const void *order) {
  return (ow_vu8)_mm512_shuffle_epi8((__m512i)v, _mm512_broadcast_i32x4(_mm_loadu_si128(order)));
}
OW_INLINE ow_vu8 straighten_halves(ow_vu8 v) {
  return (ow_vu8)__builtin_shuffle((ow_vi64)v, (ow_vi64){0, 2, 4, 6, 1, 3, 5, 7});
}
OW_INLINE ow_vu8 straighten_quarters(ow_vu8 v) {
  const ow_vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return (ow_vu8)__builtin_shuffle((ow_vi32)v, order);
}
#else
OW_INLINE ow_vi32 round_to_even(ow_vf32 v) { return ow_px_round(v); }
OW_INLINE ow_vu8 pack_u8(ow_vi16 a, ow_vi16 b) { return ow_px_pack_u8(a, b); }
OW_INLINE ow_vi16 pack_i16(ow_vi32 a, ow_vi32 b) { return ow_px_pack_i16(a, b); }
OW_INLINE ow_vu8 shuffle_segments(ow_vu8 v, const void *order) {
  return ow_px_lookup(v, ow_px_repeat(order));
}
OW_INLINE ow_vu8 straighten_halves(ow_vu8 v) { return ow_px_straighten(v); }
#if defined(OW_TARGET_AVX2)
OW_INLINE ow_vu16 widen_half(ow_vu8 v, int half) {
  return (ow_vu16)_mm256_cvtepu8_epi16(half ? _mm256_extracti128_si256((__m256i)v, 1)
                                            : _mm256_castsi256_si128((__m256i)v));
}
OW_INLINE ow_vi32 widen_bytes(const void *p) {
  return (ow_vi32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(p));
}
OW_INLINE ow_vu16 multiply_high(ow_vu16 a, uint16_t b) {
  return (ow_vu16)_mm256_mulhi_epu16((__m256i)a, _mm256_set1_epi16(b));
}
OW_INLINE ow_vu8 straighten_quarters(ow_vu8 v) {
  return (ow_vu8)__builtin_shuffle((ow_vi32)v, (ow_vi32){0, 4, 1, 5, 2, 6, 3, 7});
}
#else
OW_INLINE ow_vu16 widen_half(ow_vu8 v, int half) {
  return (ow_vu16)ow_px_zip(v, (ow_vu8){0}, 1, half);
}
OW_INLINE ow_vi32 widen_bytes(const void *p) {
  int32_t word;
  memcpy(&word, p, sizeof word);
  return (ow_vi32)ow_px_zip_low((ow_vu8)widen_half((ow_vu8)(ow_vi32){word}, 0), (ow_vu8){0}, 2);
}
OW_INLINE ow_vu16 multiply_high(ow_vu16 a, uint16_t b) {
  const ow_vu32 pairs = (ow_vu32)a;
  return (ow_vu16)((pairs & 0xffff) * b >> 16 | ((pairs >> 16) * b & 0xffff0000));
}
OW_INLINE ow_vu8 straighten_quarters(ow_vu8 v) { return v; }
#endif
#endif

OW_INLINE ow_vf32 to_floats(ow_vi32 v) { return __builtin_convertvector(v, ow_vf32); }

// Writes whole vectors, so both lines need their slack.
OW_INLINE void widen_line(float *to, const uint8_t *from, int64_t length) {
#pragma GCC unroll 4
  for (int64_t at = 0; at < length; at += FLOATS)
    ow_store_f32(to + at, FLOATS, to_floats(widen_bytes(from + at)));
}

OW_INLINE ow_vu8 narrow_shorts(ow_vu16 first, ow_vu16 second) {
  return straighten_halves(pack_u8((ow_vi16)first, (ow_vi16)second));
}

// Rounds to nearest, with ties to even.
OW_INLINE ow_vu8 narrow_floats(const ow_vf32 v[4]) {
  return straighten_quarters(pack_u8(pack_i16(round_to_even(v[0]), round_to_even(v[1])),
                                     pack_i16(round_to_even(v[2]), round_to_even(v[3]))));
}

// Weighted sums of bytes in 16 bits, without a shuffle: a pair of bytes is summed as one number,
// and its odd byte again alone. The even byte's sum is the difference, modulo 2^16.
typedef struct {
  ow_vu16 pairs, odd;
} byte_sums;

OW_INLINE byte_sums sums_of(ow_vu8 v) { return (byte_sums){(ow_vu16)v, (ow_vu16)v >> 8}; }
OW_INLINE byte_sums add_times(byte_sums a, byte_sums b, uint16_t weight) {
  return (byte_sums){a.pairs + b.pairs * weight, a.odd + b.odd * weight};
}
OW_INLINE ow_vu16 even_sums(byte_sums s) { return s.pairs - (s.odd << 8); }

// Bytes from the even lanes' values and the odd lanes'.
OW_INLINE ow_vu8 weave(ow_vi16 even, ow_vi16 odd) {
  const uint8_t order[] = {0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  return shuffle_segments(pack_u8(even, odd), order);
}

#endif
