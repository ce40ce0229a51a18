// The baseline: plain C for any little-endian processor.
#ifndef OPWRIGHT_PIXELS_PORTABLE_H_
#define OPWRIGHT_PIXELS_PORTABLE_H_

#include "opwright/pixels/one_segment.h"

static inline ow_px ow_px_lookup(ow_px v, ow_px index) {
  return __builtin_shuffle(v, index) & (ow_px)(index < OW_SEGMENT_BYTES);
}

OW_INLINE ow_px_i32 ow_px_dot_pairs(ow_px_i16 a, ow_px_i16 b) {
  const ow_px_i32 x = (ow_px_i32)a, y = (ow_px_i32)b;
  return (x << 16 >> 16) * (y << 16 >> 16) + (x >> 16) * (y >> 16);
}

#define OW_PX_CLAMP(v, low, high)                                    \
  ({                                                                 \
    const __typeof__(v) ow_zero_ = {0};                              \
    __auto_type ow_v_ = ow_select((v) < (low), ow_zero_ + (low), v); \
    ow_select(ow_v_ > (high), ow_zero_ + (high), ow_v_);             \
  })

OW_INLINE ow_px ow_px_pack_u8(ow_px_i16 a, ow_px_i16 b) {
  const ow_px even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
  return __builtin_shuffle((ow_px)OW_PX_CLAMP(a, 0, 255), (ow_px)OW_PX_CLAMP(b, 0, 255), even);
}

OW_INLINE ow_px_i16 ow_px_pack_between(ow_px_i32 a, ow_px_i32 b, int32_t low, int32_t high) {
  const ow_px_i16 even = {0, 2, 4, 6, 8, 10, 12, 14};
  return __builtin_shuffle((ow_px_i16)OW_PX_CLAMP(a, low, high),
                           (ow_px_i16)OW_PX_CLAMP(b, low, high), even);
}

OW_INLINE ow_px_i16 ow_px_pack_i16(ow_px_i32 a, ow_px_i32 b) {
  return ow_px_pack_between(a, b, INT16_MIN, INT16_MAX);
}

OW_INLINE ow_px ow_px_pack_u16(ow_px_i32 a, ow_px_i32 b) {
  return (ow_px)ow_px_pack_between(a, b, 0, UINT16_MAX);
}

#endif
