// AVX-512 F, BW, DQ and VL.
#ifndef OPWRIGHT_SIMD_AVX512_H_
#define OPWRIGHT_SIMD_AVX512_H_

#include "opwright/simd/x86.h"

OW_INLINE ow_vf32 ow_fma_f32(ow_vf32 a, ow_vf32 b, ow_vf32 c) { return _mm512_fmadd_ps(a, b, c); }
OW_INLINE ow_vf64 ow_fma_f64(ow_vf64 a, ow_vf64 b, ow_vf64 c) { return _mm512_fmadd_pd(a, b, c); }
OW_INLINE ow_vf32 ow_sqrt_f32(ow_vf32 x) { return _mm512_sqrt_ps(x); }
OW_INLINE ow_vf64 ow_sqrt_f64(ow_vf64 x) { return _mm512_sqrt_pd(x); }
OW_INLINE ow_vf32 ow_greater_f32(ow_vf32 a, ow_vf32 b) { return _mm512_max_ps(a, b); }
OW_INLINE ow_vf64 ow_greater_f64(ow_vf64 a, ow_vf64 b) { return _mm512_max_pd(a, b); }
OW_INLINE bool ow_any(ow_vi32 mask) {
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
}

// `bytes` is below 64.
OW_INLINE ow_vu8 ow_load_bytes(const void *p, int bytes, int size) {
  return (ow_vu8)_mm512_maskz_loadu_epi8(((uint64_t)1 << bytes) - 1, p);
}
OW_INLINE void ow_store_bytes(void *p, int bytes, int size, ow_vu8 v) {
  _mm512_mask_storeu_epi8(p, ((uint64_t)1 << bytes) - 1, (__m512i)v);
}

OW_INLINE ow_vu32 ow_extend_u16(ow_vhalf h) { return (ow_vu32)_mm512_cvtepu16_epi32((__m256i)h); }
OW_INLINE ow_vhalf ow_truncate_u32(ow_vu32 v) {
  return (ow_vhalf)_mm512_cvtepi32_epi16((__m512i)v);
}

OW_INLINE ow_vf32 ow_widen_f16(ow_vhalf h) { return _mm512_cvtph_ps((__m256i)h); }
OW_INLINE ow_vhalf ow_narrow_f16(ow_vf32 x) {
  return (ow_vhalf)_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
}

#endif
