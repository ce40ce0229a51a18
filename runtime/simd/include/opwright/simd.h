// One vocabulary over every instruction set, on GCC's vector extensions.
//
// A vector is as wide as the ISA's registers, and C's operators work on it lane by lane. Every
// function here gives the same bits on every ISA, NaN payloads aside.
#ifndef OPWRIGHT_SIMD_H_
#define OPWRIGHT_SIMD_H_

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "opwright/half.h"

#define OW_INLINE static inline __attribute__((always_inline))
#define OW_OUTLINE static __attribute__((noinline, unused))
#define OW_PASTE_(a, b) a##b
#define OW_PASTE(a, b) OW_PASTE_(a, b)

// A loop that is unrolled on every ISA, so that what it indexes stays in registers.
#define OW_UNROLLED(k, count) _Pragma("GCC unroll 64") for (int k = 0; k < (count); k++)

// The baseline is there to be right, so it is spared unrolled and specialised copies of a loop.
#if defined(OW_TARGET_AVX2) || defined(OW_TARGET_AVX512) || defined(OW_TARGET_NEON)
#define OW_IS_BASELINE 0
#else
#define OW_IS_BASELINE 1
#endif

#if defined(OW_TARGET_AVX512)
#define OW_VECTOR_BYTES 64
#elif defined(OW_TARGET_AVX2)
#define OW_VECTOR_BYTES 32
#elif !defined(OW_VECTOR_BYTES)
#define OW_VECTOR_BYTES 16
#endif

#define OW_VECTOR(type) type __attribute__((vector_size(OW_VECTOR_BYTES)))
typedef OW_VECTOR(float) ow_vf32;
typedef OW_VECTOR(double) ow_vf64;
typedef OW_VECTOR(int8_t) ow_vi8;
typedef OW_VECTOR(int16_t) ow_vi16;
typedef OW_VECTOR(int32_t) ow_vi32;
typedef OW_VECTOR(int64_t) ow_vi64;
typedef OW_VECTOR(uint8_t) ow_vu8;
typedef OW_VECTOR(uint16_t) ow_vu16;
typedef OW_VECTOR(uint32_t) ow_vu32;
typedef OW_VECTOR(uint64_t) ow_vu64;
// One 16-bit value for each lane of ow_vf32.
typedef uint16_t ow_vhalf __attribute__((vector_size(OW_VECTOR_BYTES / 2)));

enum { OW_LANES_F32 = OW_VECTOR_BYTES / 4, OW_LANES_F64 = OW_VECTOR_BYTES / 8 };

// Lanes of `yes` where `mask`, the result of a comparison, holds; lanes of `no` elsewhere.
#define ow_select(mask, yes, no)                                                                   \
  ({                                                                                               \
    __auto_type ow_m_ = (mask);                                                                    \
    __auto_type ow_y_ = (yes);                                                                     \
    __auto_type ow_n_ = (no);                                                                      \
    (__typeof__(ow_y_))((ow_m_ & (__typeof__(ow_m_))ow_y_) | (~ow_m_ & (__typeof__(ow_m_))ow_n_)); \
  })

// Each file defines, for f32 and f64: ow_fma, ow_sqrt and ow_greater (a > b ? a : b); and ow_any,
// ow_load_bytes, ow_store_bytes, ow_widen_f16, ow_narrow_f16, ow_extend_u16 and ow_truncate_u32.
#if defined(OW_TARGET_AVX512)
#include "opwright/simd/avx512.h"
#elif defined(OW_TARGET_AVX2)
#include "opwright/simd/avx2.h"
#elif defined(OW_TARGET_NEON)
#include "opwright/simd/neon.h"
#else
#include "opwright/simd/portable.h"
#endif

// Subtracting +0 keeps the sign of a zero, where adding it would not.
OW_INLINE ow_vf32 ow_splat_f32(float x) { return x - (ow_vf32){0}; }
OW_INLINE ow_vf64 ow_splat_f64(double x) { return x - (ow_vf64){0}; }

OW_INLINE ow_vf32 ow_widen_bf16(ow_vhalf h) { return (ow_vf32)(ow_extend_u16(h) << 16); }

// Rounds to nearest, ties to even. The carry could turn a NaN into infinity or zero, so a NaN
// becomes all ones instead.
OW_INLINE ow_vhalf ow_narrow_bf16(ow_vf32 x) {
  ow_vu32 bits = (ow_vu32)x;
  return ow_truncate_u32(((bits + 0x7fff + (bits >> 16 & 1)) | (ow_vu32)(x != x)) >> 16);
}

// Loads and stores of the first `count` lanes, at any alignment. The other lanes load as zero, and
// their memory is not touched.
OW_INLINE ow_vu8 ow_load_lanes(const void *p, int count, int size) {
  if (count * size != OW_VECTOR_BYTES) return ow_load_bytes(p, count * size, size);
  ow_vu8 v;
  memcpy(&v, p, sizeof v);
  return v;
}

OW_INLINE void ow_store_lanes(void *p, int count, int size, ow_vu8 v) {
  if (count * size != OW_VECTOR_BYTES) ow_store_bytes(p, count * size, size, v);
  else memcpy(p, &v, sizeof v);
}

OW_INLINE ow_vhalf ow_load_half(const void *p, int count) {
  ow_vhalf h;
  if (count == OW_LANES_F32) {
    memcpy(&h, p, sizeof h);
  } else {
    ow_vu8 v = ow_load_bytes(p, count * 2, 2);
    memcpy(&h, &v, sizeof h);
  }
  return h;
}

OW_INLINE void ow_store_half(void *p, int count, ow_vhalf h) {
  if (count == OW_LANES_F32) {
    memcpy(p, &h, sizeof h);
  } else {
    ow_vu8 v = {0};
    memcpy(&v, &h, sizeof h);
    ow_store_bytes(p, count * 2, 2, v);
  }
}

OW_INLINE ow_vf32 ow_load_f32(const float *p, int n) { return (ow_vf32)ow_load_lanes(p, n, 4); }
OW_INLINE ow_vf64 ow_load_f64(const double *p, int n) { return (ow_vf64)ow_load_lanes(p, n, 8); }
OW_INLINE ow_vf32 ow_load_f16(const ow_f16 *p, int n) { return ow_widen_f16(ow_load_half(p, n)); }
OW_INLINE ow_vf32 ow_load_bf16(const ow_bf16 *p, int n) {
  return ow_widen_bf16(ow_load_half(p, n));
}

OW_INLINE void ow_store_f32(float *p, int n, ow_vf32 v) { ow_store_lanes(p, n, 4, (ow_vu8)v); }
OW_INLINE void ow_store_f64(double *p, int n, ow_vf64 v) { ow_store_lanes(p, n, 8, (ow_vu8)v); }
OW_INLINE void ow_store_f16(ow_f16 *p, int n, ow_vf32 v) { ow_store_half(p, n, ow_narrow_f16(v)); }
OW_INLINE void ow_store_bf16(ow_bf16 *p, int n, ow_vf32 v) {
  ow_store_half(p, n, ow_narrow_bf16(v));
}

#endif
