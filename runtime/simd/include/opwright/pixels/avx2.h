// AVX2, which AVX-512 uses too.
#ifndef OPWRIGHT_PIXELS_AVX2_H_
#define OPWRIGHT_PIXELS_AVX2_H_

#include "opwright/simd/x86.h"

OW_INLINE ow_px ow_px_repeat(const void *p) {
  return (ow_px)_mm256_broadcastsi128_si256(_mm_loadu_si128(p));
}

OW_INLINE ow_px ow_px_load_rows(char *const *rows, int step, int64_t at) {
  return (ow_px)_mm256_loadu2_m128i((const void *)(rows[step] + at), (const void *)(rows[0] + at));
}

OW_INLINE void ow_px_store_rows(char *const *rows, int step, int64_t at, ow_px v) {
  _mm_storeu_si128((void *)(rows[0] + at), _mm256_castsi256_si128((__m256i)v));
  _mm_storeu_si128((void *)(rows[step] + at), _mm256_extracti128_si256((__m256i)v, 1));
}

OW_INLINE ow_px ow_px_lookup(ow_px v, ow_px index) {
  return (ow_px)_mm256_shuffle_epi8((__m256i)v, (__m256i)index);
}

OW_INLINE ow_px ow_px_zip_low(ow_px a, ow_px b, int size) {
  if (size == 1) return (ow_px)_mm256_unpacklo_epi8((__m256i)a, (__m256i)b);
  if (size == 2) return (ow_px)_mm256_unpacklo_epi16((__m256i)a, (__m256i)b);
  return (ow_px)_mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
}

OW_INLINE ow_px ow_px_zip_high(ow_px a, ow_px b, int size) {
  if (size == 1) return (ow_px)_mm256_unpackhi_epi8((__m256i)a, (__m256i)b);
  if (size == 2) return (ow_px)_mm256_unpackhi_epi16((__m256i)a, (__m256i)b);
  return (ow_px)_mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
}

OW_INLINE ow_px_i32 ow_px_dot_pairs(ow_px_i16 a, ow_px_i16 b) {
  return (ow_px_i32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

OW_INLINE ow_px_i16 ow_px_dot_bytes(ow_px a, ow_px b) {
  return (ow_px_i16)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}

OW_INLINE ow_px ow_px_pack_u8(ow_px_i16 a, ow_px_i16 b) {
  return (ow_px)_mm256_packus_epi16((__m256i)a, (__m256i)b);
}

OW_INLINE ow_px_i16 ow_px_pack_i16(ow_px_i32 a, ow_px_i32 b) {
  return (ow_px_i16)_mm256_packs_epi32((__m256i)a, (__m256i)b);
}

OW_INLINE ow_px ow_px_pack_u16(ow_px_i32 a, ow_px_i32 b) {
  return (ow_px)_mm256_packus_epi32((__m256i)a, (__m256i)b);
}

OW_INLINE ow_px ow_px_straighten(ow_px packed) {
  return (ow_px)_mm256_permute4x64_epi64((__m256i)packed, _MM_SHUFFLE(3, 1, 2, 0));
}

OW_INLINE ow_px_f64 ow_px_load_u16(const void *p) {
  return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadl_epi64(p)));
}

OW_INLINE ow_px_f64 ow_px_load_f32(const void *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }

OW_INLINE void ow_px_store_u16(void *p, ow_px_f64 v) {
  __m128i whole = _mm256_cvttpd_epi32(v);
  _mm_storel_epi64(p, _mm_packus_epi32(whole, whole));
}

OW_INLINE void ow_px_store_f32(void *p, ow_px_f64 v) { _mm_storeu_ps(p, _mm256_cvtpd_ps(v)); }

#endif
