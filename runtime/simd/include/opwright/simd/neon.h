// NEON on AArch64.
#ifndef OPWRIGHT_SIMD_NEON_H_
#define OPWRIGHT_SIMD_NEON_H_

#include <arm_neon.h>

#include "opwright/simd/partial.h"

OW_INLINE ow_vf32 ow_fma_f32(ow_vf32 a, ow_vf32 b, ow_vf32 c) { return vfmaq_f32(c, a, b); }
OW_INLINE ow_vf64 ow_fma_f64(ow_vf64 a, ow_vf64 b, ow_vf64 c) { return vfmaq_f64(c, a, b); }
OW_INLINE ow_vf32 ow_sqrt_f32(ow_vf32 x) { return vsqrtq_f32(x); }
OW_INLINE ow_vf64 ow_sqrt_f64(ow_vf64 x) { return vsqrtq_f64(x); }

// Neither fmax nor fmaxnm treats NaN and signed zeros as x86 does.
OW_INLINE ow_vf32 ow_greater_f32(ow_vf32 a, ow_vf32 b) { return ow_select(a > b, a, b); }
OW_INLINE ow_vf64 ow_greater_f64(ow_vf64 a, ow_vf64 b) { return ow_select(a > b, a, b); }
OW_INLINE bool ow_any(ow_vi32 mask) { return vmaxvq_u32((uint32x4_t)mask) != 0; }

OW_INLINE ow_vu8 ow_load_bytes(const void *p, int bytes, int size) {
  return ow_load_short(p, bytes);
}
OW_INLINE void ow_store_bytes(void *p, int bytes, int size, ow_vu8 v) {
  ow_store_short(p, bytes, v);
}

OW_INLINE ow_vu32 ow_extend_u16(ow_vhalf h) { return vmovl_u16(h); }
OW_INLINE ow_vhalf ow_truncate_u32(ow_vu32 v) { return vmovn_u32(v); }
OW_INLINE ow_vf32 ow_widen_f16(ow_vhalf h) { return vcvt_f32_f16(vreinterpret_f16_u16(h)); }
OW_INLINE ow_vhalf ow_narrow_f16(ow_vf32 x) { return vreinterpret_u16_f16(vcvt_f16_f32(x)); }

#endif
