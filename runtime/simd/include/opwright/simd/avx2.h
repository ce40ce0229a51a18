// AVX2 with FMA and F16C.
#ifndef OPWRIGHT_SIMD_AVX2_H_
#define OPWRIGHT_SIMD_AVX2_H_

#include "opwright/simd/partial.h"
#include "opwright/simd/x86.h"

OW_INLINE ow_vf32 ow_fma_f32(ow_vf32 a, ow_vf32 b, ow_vf32 c) { return _mm256_fmadd_ps(a, b, c); }
OW_INLINE ow_vf64 ow_fma_f64(ow_vf64 a, ow_vf64 b, ow_vf64 c) { return _mm256_fmadd_pd(a, b, c); }
OW_INLINE ow_vf32 ow_sqrt_f32(ow_vf32 x) { return _mm256_sqrt_ps(x); }
OW_INLINE ow_vf64 ow_sqrt_f64(ow_vf64 x) { return _mm256_sqrt_pd(x); }
OW_INLINE ow_vf32 ow_greater_f32(ow_vf32 a, ow_vf32 b) { return _mm256_max_ps(a, b); }
OW_INLINE ow_vf64 ow_greater_f64(ow_vf64 a, ow_vf64 b) { return _mm256_max_pd(a, b); }
OW_INLINE bool ow_any(ow_vi32 mask) { return _mm256_movemask_ps((__m256)mask) != 0; }

OW_INLINE ow_vu8 ow_load_bytes(const void *p, int bytes, int size) {
  if (size == 1) return ow_load_short(p, bytes);
  ow_vi32 words = {4, 8, 12, 16, 20, 24, 28, 32};
  ow_vi32 v = (ow_vi32)_mm256_maskload_ps(p, (__m256i)(words <= bytes));
  if (size == 2 && bytes & 2) v |= (words == bytes + 2) & ((const uint16_t *)p)[bytes / 2 - 1];
  return (ow_vu8)v;
}

// The masked store is microcoded on AMD processors, and slower than these plain ones.
OW_INLINE void ow_store_bytes(void *p, int bytes, int size, ow_vu8 v) {
  char *to = p;
  __m128i rest = _mm256_castsi256_si128((__m256i)v);
  if (bytes & 16) {
    _mm_storeu_si128((__m128i *)to, rest);
    rest = _mm256_extracti128_si256((__m256i)v, 1), to += 16;
  }
  if (bytes & 8) {
    _mm_storel_epi64((__m128i *)to, rest);
    rest = _mm_srli_si128(rest, 8), to += 8;
  }
  uint64_t word = _mm_cvtsi128_si64(rest);
  if (size <= 4 && bytes & 4) memcpy(to, &word, 4), word >>= 32, to += 4;
  if (size <= 2 && bytes & 2) memcpy(to, &word, 2), word >>= 16, to += 2;
  if (size == 1 && bytes & 1) *to = (char)word;
}

OW_INLINE ow_vu32 ow_extend_u16(ow_vhalf h) { return (ow_vu32)_mm256_cvtepu16_epi32((__m128i)h); }

// Every lane must be below 65536.
OW_INLINE ow_vhalf ow_truncate_u32(ow_vu32 v) {
  return (ow_vhalf)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)v),
                                    _mm256_extracti128_si256((__m256i)v, 1));
}

OW_INLINE ow_vf32 ow_widen_f16(ow_vhalf h) { return _mm256_cvtph_ps((__m128i)h); }
OW_INLINE ow_vhalf ow_narrow_f16(ow_vf32 x) {
  return (ow_vhalf)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
}

#endif
