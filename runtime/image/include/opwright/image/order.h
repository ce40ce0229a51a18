// Pixels as unsigned keys in the same order, for CPU kernels that select among them.
//
// Floats are in the order of a sort: -inf, ..., -0, +0, ..., +inf, and then every NaN. Each has a
// key of its own, so what is selected does not depend on the order of the comparisons.
#ifndef OPWRIGHT_IMAGE_ORDER_H_
#define OPWRIGHT_IMAGE_ORDER_H_

#include "opwright/elements.h"

#if OW_FLOATING
typedef uint32_t ow_key;
#else
typedef ow_t ow_key;
#endif
typedef OW_VECTOR(ow_key) ow_keys;

#if OW_FLOATING
// By sign and magnitude, this many NaNs would come first. A subtraction wraps them round.
enum { OW_NEGATIVE_NANS = 0x7fffff };

OW_INLINE ow_keys ow_keys_of(ow_vec pixels) {
  const ow_keys bits = (ow_keys)pixels;
  return (bits ^ ((ow_keys)((ow_vi32)bits >> 31) | 0x80000000)) - OW_NEGATIVE_NANS;
}

OW_INLINE ow_vec ow_pixels_of(ow_keys keys) {
  const ow_keys turned = keys + (OW_NEGATIVE_NANS + 0x80000000);
  return (ow_vec)(turned ^ (ow_keys)((ow_vi32)turned >> 31) >> 1);
}
#else
OW_INLINE ow_keys ow_keys_of(ow_vec pixels) { return pixels; }
OW_INLINE ow_vec ow_pixels_of(ow_keys keys) { return keys; }
#endif

OW_INLINE ow_keys ow_load_keys(const void *line, ow_index i) {
  return (ow_keys)ow_load_lanes((const ow_key *)line + i.offset, i.count, sizeof(ow_key));
}

OW_INLINE void ow_store_keys(void *line, ow_index i, ow_keys keys) {
  ow_store_lanes((ow_key *)line + i.offset, i.count, sizeof(ow_key), (ow_vu8)keys);
}

#if defined(OW_TARGET_AVX512)
#define OW_PICK_(which, bits, lanes) (ow_keys) _mm512_##which##_epu##bits((__m512i)a, (__m512i)b)
#elif defined(OW_TARGET_AVX2)
#define OW_PICK_(which, bits, lanes) (ow_keys) _mm256_##which##_epu##bits((__m256i)a, (__m256i)b)
#elif defined(OW_TARGET_NEON)
#define OW_PICK_(which, bits, lanes) \
  (ow_keys) v##which##q_u##bits((uint##bits##x##lanes##_t)a, (uint##bits##x##lanes##_t)b)
#endif

#ifdef OW_PICK_
#define OW_PICK(which)                            \
  (sizeof(ow_key) == 1   ? OW_PICK_(which, 8, 16) \
   : sizeof(ow_key) == 2 ? OW_PICK_(which, 16, 8) \
                         : OW_PICK_(which, 32, 4))
OW_INLINE ow_keys ow_lower(ow_keys a, ow_keys b) { return OW_PICK(min); }
OW_INLINE ow_keys ow_higher(ow_keys a, ow_keys b) { return OW_PICK(max); }
#undef OW_PICK
#undef OW_PICK_
#else
OW_INLINE ow_keys ow_lower(ow_keys a, ow_keys b) { return ow_select(a < b, a, b); }
OW_INLINE ow_keys ow_higher(ow_keys a, ow_keys b) { return ow_select(a < b, b, a); }
#endif

#endif
