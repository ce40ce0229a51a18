// Arithmetic on vectors of pixels that C has no operator for. It gives the same bits on every ISA.
#ifndef OPWRIGHT_IMAGE_ARITHMETIC_H_
#define OPWRIGHT_IMAGE_ARITHMETIC_H_

#include "opwright/pixels.h"

// Under AVX-512 this is half as wide as ow_vf32.
typedef OW_PX(float) ow_px_f32;
typedef OW_PX(uint16_t) ow_px_u16;
typedef OW_PX(uint32_t) ow_px_u32;

// 0, 1, 2 and so on. The compiler works out any arithmetic on it.
OW_INLINE ow_px ow_px_byte_numbers(void) {
#if OW_PX_BYTES == 32
  return (ow_px){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
#else
  return (ow_px){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#endif
}

OW_INLINE ow_px_f32 ow_px_fma(ow_px_f32 a, ow_px_f32 b, ow_px_f32 c) {
#if OW_PX_BYTES == 32
  return _mm256_fmadd_ps(a, b, c);
#else
  return ow_fma_f32(a, b, c);
#endif
}

// a > b ? a : b, and a < b ? a : b.
#if OW_PX_BYTES == 32
OW_INLINE ow_px_f32 ow_px_greater_f32(ow_px_f32 a, ow_px_f32 b) { return _mm256_max_ps(a, b); }
OW_INLINE ow_px_f32 ow_px_lesser_f32(ow_px_f32 a, ow_px_f32 b) { return _mm256_min_ps(a, b); }
OW_INLINE ow_px ow_px_greater(ow_px a, ow_px b) {
  return (ow_px)_mm256_max_epu8((__m256i)a, (__m256i)b);
}
OW_INLINE ow_px ow_px_lesser(ow_px a, ow_px b) {
  return (ow_px)_mm256_min_epu8((__m256i)a, (__m256i)b);
}
#else
OW_INLINE ow_px_f32 ow_px_greater_f32(ow_px_f32 a, ow_px_f32 b) { return ow_select(a > b, a, b); }
OW_INLINE ow_px_f32 ow_px_lesser_f32(ow_px_f32 a, ow_px_f32 b) { return ow_select(a < b, a, b); }
OW_INLINE ow_px ow_px_greater(ow_px a, ow_px b) { return ow_select(a > b, a, b); }
OW_INLINE ow_px ow_px_lesser(ow_px a, ow_px b) { return ow_select(a < b, a, b); }
#endif

// `v` is not NaN.
OW_INLINE ow_px_f32 ow_px_clamp(ow_px_f32 v, float low, float high) {
  return ow_px_lesser_f32(ow_px_greater_f32(v, low - (ow_px_f32){0}), high - (ow_px_f32){0});
}

// ow_px_round gives the nearest integer, with ties to even, for |v| < 2^31.
#if OW_PX_BYTES == 32
OW_INLINE ow_px_f32 ow_px_floor(ow_px_f32 v) { return _mm256_floor_ps(v); }
OW_INLINE ow_px_i32 ow_px_round(ow_px_f32 v) { return (ow_px_i32)_mm256_cvtps_epi32(v); }
#elif defined(OW_TARGET_NEON)
OW_INLINE ow_px_f32 ow_px_floor(ow_px_f32 v) { return vrndmq_f32(v); }
OW_INLINE ow_px_i32 ow_px_round(ow_px_f32 v) { return vcvtnq_s32_f32(v); }
#else
static inline ow_px_f32 ow_px_floor(ow_px_f32 v) {
  for (int k = 0; k < OW_PX_BYTES / 4; k++) v[k] = floorf(v[k]);
  return v;
}
static inline ow_px_i32 ow_px_round(ow_px_f32 v) {
  for (int k = 0; k < OW_PX_BYTES / 4; k++) v[k] = rintf(v[k]);
  return __builtin_convertvector(v, ow_px_i32);
}
#endif

// (v * factor + 2^14) >> 15, for a factor that is not negative.
OW_INLINE ow_px_i16 ow_px_scale(ow_px_i16 v, int16_t factor) {
#if OW_PX_BYTES == 32
  return (ow_px_i16)_mm256_mulhrs_epi16((__m256i)v, _mm256_set1_epi16(factor));
#elif defined(OW_TARGET_NEON)
  return vqrdmulhq_n_s16(v, factor);
#else
  const ow_px_i32 pairs = (ow_px_i32)v;
  const ow_px_i32 even = ((pairs << 16 >> 16) * factor + 0x4000) >> 15;
  const ow_px_i32 odd = ((pairs >> 16) * factor + 0x4000) >> 15;
  return (ow_px_i16)((even & 0xffff) | odd << 16);
#endif
}

#endif
