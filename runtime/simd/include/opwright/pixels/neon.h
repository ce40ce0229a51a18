// NEON on AArch64.
#ifndef OPWRIGHT_PIXELS_NEON_H_
#define OPWRIGHT_PIXELS_NEON_H_

#include <arm_neon.h>

#include "opwright/pixels/one_segment.h"

OW_INLINE ow_px ow_px_lookup(ow_px v, ow_px index) { return vqtbl1q_u8(v, index); }

OW_INLINE ow_px_i32 ow_px_dot_pairs(ow_px_i16 a, ow_px_i16 b) {
  return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}

OW_INLINE ow_px ow_px_pack_u8(ow_px_i16 a, ow_px_i16 b) {
  return vqmovun_high_s16(vqmovun_s16(a), b);
}

OW_INLINE ow_px_i16 ow_px_pack_i16(ow_px_i32 a, ow_px_i32 b) {
  return vqmovn_high_s32(vqmovn_s32(a), b);
}

OW_INLINE ow_px ow_px_pack_u16(ow_px_i32 a, ow_px_i32 b) {
  return (ow_px)vqmovun_high_s32(vqmovun_s32(a), b);
}

#endif
