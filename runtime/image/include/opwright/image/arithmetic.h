// Arithmetic on vectors of pixels that C has no operator for. It gives the same bits on every ISA.
#ifndef OPWRIGHT_IMAGE_ARITHMETIC_H_
#define OPWRIGHT_IMAGE_ARITHMETIC_H_

#include "opwright/pixels.h"

// Under AVX-512 this is half as wide as ow_vf32.
typedef OW_PX(float) ow_px_f32;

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
