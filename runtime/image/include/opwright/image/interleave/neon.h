// NEON's structure loads and stores do it all.
#ifndef OPWRIGHT_IMAGE_INTERLEAVE_NEON_H_
#define OPWRIGHT_IMAGE_INTERLEAVE_NEON_H_

#define OW_NEON_DEINTERLEAVE(bits)                                                              \
  if (size * 8 == bits && channels == 3) {                                                      \
    const __auto_type v = vld3q_u##bits(pixels);                                                \
    return (ow_channels){{(ow_px)v.val[0], (ow_px)v.val[1], (ow_px)v.val[2]}};                  \
  }                                                                                             \
  if (size * 8 == bits) {                                                                       \
    const __auto_type v = vld4q_u##bits(pixels);                                                \
    return (ow_channels){{(ow_px)v.val[0], (ow_px)v.val[1], (ow_px)v.val[2], (ow_px)v.val[3]}}; \
  }

OW_INLINE ow_channels ow_deinterleave(const void *pixels, int channels, int size) {
  OW_NEON_DEINTERLEAVE(8)
  OW_NEON_DEINTERLEAVE(16)
  OW_NEON_DEINTERLEAVE(32)
  __builtin_unreachable();
}

#define OW_NEON_INTERLEAVE(bits, type)                                                        \
  if (size * 8 == bits) {                                                                     \
    const type##_t a = (type##_t)run.of[0], b = (type##_t)run.of[1], c = (type##_t)run.of[2]; \
    if (channels == 3) vst3q_u##bits(pixels, ((type##x3_t){{a, b, c}}));                      \
    else vst4q_u##bits(pixels, ((type##x4_t){{a, b, c, (type##_t)run.of[3]}}));               \
  }

OW_INLINE void ow_interleave(void *pixels, ow_channels run, int channels, int size, bool streams) {
  OW_NEON_INTERLEAVE(8, uint8x16)
  OW_NEON_INTERLEAVE(16, uint16x8)
  OW_NEON_INTERLEAVE(32, uint32x4)
}

#endif
