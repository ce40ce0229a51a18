// The baseline: plain C for any processor and any vector width.
#ifndef OPWRIGHT_SIMD_PORTABLE_H_
#define OPWRIGHT_SIMD_PORTABLE_H_

#include "opwright/simd/partial.h"

// Without an FMA instruction this is a call to libm for each lane: slow, but exact. Inlining those
// calls would gain nothing, and make a kernel several times as slow to compile.
#ifdef __FP_FAST_FMA
#define OW_FMA static inline
#else
#define OW_FMA OW_OUTLINE
#endif

OW_FMA ow_vf32 ow_fma_f32(ow_vf32 a, ow_vf32 b, ow_vf32 c) {
  for (int k = 0; k < OW_LANES_F32; k++) c[k] = fmaf(a[k], b[k], c[k]);
  return c;
}

OW_FMA ow_vf64 ow_fma_f64(ow_vf64 a, ow_vf64 b, ow_vf64 c) {
  for (int k = 0; k < OW_LANES_F64; k++) c[k] = fma(a[k], b[k], c[k]);
  return c;
}

OW_INLINE ow_vf32 ow_sqrt_f32(ow_vf32 x) {
  for (int k = 0; k < OW_LANES_F32; k++) x[k] = sqrtf(x[k]);
  return x;
}

OW_INLINE ow_vf64 ow_sqrt_f64(ow_vf64 x) {
  for (int k = 0; k < OW_LANES_F64; k++) x[k] = sqrt(x[k]);
  return x;
}

OW_INLINE ow_vf32 ow_greater_f32(ow_vf32 a, ow_vf32 b) { return ow_select(a > b, a, b); }
OW_INLINE ow_vf64 ow_greater_f64(ow_vf64 a, ow_vf64 b) { return ow_select(a > b, a, b); }

OW_INLINE bool ow_any(ow_vi32 mask) {
  int64_t any = 0;
  for (int k = 0; k < OW_LANES_F64; k++) any |= ((ow_vi64)mask)[k];
  return any != 0;
}

OW_INLINE ow_vu8 ow_load_bytes(const void *p, int bytes, int size) {
  return ow_load_short(p, bytes);
}
OW_INLINE void ow_store_bytes(void *p, int bytes, int size, ow_vu8 v) {
  ow_store_short(p, bytes, v);
}

OW_INLINE ow_vu32 ow_extend_u16(ow_vhalf h) { return __builtin_convertvector(h, ow_vu32); }
OW_INLINE ow_vhalf ow_truncate_u32(ow_vu32 v) { return __builtin_convertvector(v, ow_vhalf); }

OW_OUTLINE ow_vf32 ow_widen_f16(ow_vhalf h) {
  ow_vu32 bits = ow_extend_u16(h);
  ow_vi32 magnitude = (ow_vi32)(bits & 0x7fff);
  ow_vi32 normal = (magnitude << 13) + (112 << 23);  // the exponent's bias goes from 15 to 127
  ow_vi32 denormal = (ow_vi32)(__builtin_convertvector(magnitude, ow_vf32) * 0x1p-24f);
  ow_vi32 wide = ow_select(magnitude < 0x400, denormal, normal);
  wide |= (magnitude >= 0x7c00) & 0x7f800000;
  return (ow_vf32)((ow_vu32)wide | (bits & 0x8000) << 16);
}

// Rounds to nearest, ties to even.
OW_OUTLINE ow_vhalf ow_narrow_f16(ow_vf32 x) {
  ow_vu32 magnitude = (ow_vu32)x & 0x7fffffff;
  ow_vf32 absolute = (ow_vf32)magnitude;
  ow_vu32 normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // Floats near 0.5 are 2^-24 apart, as float16 denormals are, so the addition does the rounding.
  ow_vu32 denormal = (ow_vu32)(absolute + 0.5f) - 0x3f000000;
  ow_vu32 narrow = ow_select(absolute < 0x1p-14f, denormal, normal);
  narrow = ow_select(absolute < 65536.0f, narrow, 0x7c00 | ((ow_vu32)(x != x) & 0x200));
  return ow_truncate_u32(narrow | ((ow_vu32)x >> 16 & 0x8000));
}

#endif
