// Pixels on the CPU, as one vector of floats for each channel. Elements are uint8, uint16 or
// float32, and are told apart by their size.
#ifndef OPS_POINTWISE_LANES_H_
#define OPS_POINTWISE_LANES_H_

#include "opwright/kernel.h"
#include "planes.h"

typedef ow_vf32 real;
typedef ow_vi32 integer;

// Results are stored by groups of vectors, which make one vector of bytes.
enum { LANES = OW_LANES_F32, GROUP = 4 };

#define UNROLLED(c, count) OW_UNROLLED(c, count)

OW_KERNEL real splat(float x) { return ow_splat_f32(x); }
OW_KERNEL real to_real(integer v) { return __builtin_convertvector(v, real); }
OW_KERNEL integer truncated(real v) { return __builtin_convertvector(v, integer); }
OW_KERNEL integer bits_of_real(real v) { return (integer)v; }
OW_KERNEL real real_of_bits(integer v) { return (real)v; }
OW_KERNEL real greater(real a, real b) { return ow_greater(a, b); }

// `lesser` is a < b ? a : b. `nearest` is for v < 2^31, and gives at most 0 for NaN. Packs and
// shuffles work within each segment, as those of pixels.h do.
#ifdef OW_TARGET_AVX512
OW_KERNEL real lesser(real a, real b) { return _mm512_min_ps(a, b); }
OW_KERNEL real floored(real v) { return _mm512_floor_ps(v); }
OW_KERNEL integer nearest(real v) { return (integer)_mm512_cvtps_epi32(v); }

OW_KERNEL ow_vu8 shuffle_segments(ow_vu8 v, ow_vu8 places) {
  return (ow_vu8)_mm512_shuffle_epi8((__m512i)v, (__m512i)places);
}

OW_KERNEL ow_vu8 pack_u16(integer a, integer b) {
  return (ow_vu8)_mm512_packus_epi32((__m512i)a, (__m512i)b);
}

OW_KERNEL ow_vu8 pack_u8(const integer v[GROUP]) {
  return (ow_vu8)_mm512_packus_epi16(_mm512_packs_epi32((__m512i)v[0], (__m512i)v[1]),
                                     _mm512_packs_epi32((__m512i)v[2], (__m512i)v[3]));
}
#else
OW_KERNEL real lesser(real a, real b) { return ow_px_lesser_f32(a, b); }
OW_KERNEL real floored(real v) { return ow_px_floor(v); }
OW_KERNEL integer nearest(real v) { return ow_px_round(OW_IS_BASELINE ? greater(v, splat(0)) : v); }
OW_KERNEL ow_vu8 shuffle_segments(ow_vu8 v, ow_vu8 places) { return ow_px_lookup(v, places); }
OW_KERNEL ow_vu8 pack_u16(integer a, integer b) { return ow_px_pack_u16(a, b); }

OW_KERNEL ow_vu8 pack_u8(const integer v[GROUP]) {
  return ow_px_pack_u8(ow_px_pack_i16(v[0], v[1]), ow_px_pack_i16(v[2], v[3]));
}
#endif

#include "pixel.h"

OW_KERNEL integer load_integers(const void *p, int size) {
#if defined(OW_TARGET_AVX512)
  return (integer)(size == 1 ? _mm512_cvtepu8_epi32(_mm_loadu_si128(p))
                             : _mm512_cvtepu16_epi32(_mm256_loadu_si256(p)));
#elif defined(OW_TARGET_AVX2)
  return (integer)(size == 1 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64(p))
                             : _mm256_cvtepu16_epi32(_mm_loadu_si128(p)));
#else
  integer v;
  OW_UNROLLED(k, LANES) v[k] = size == 1 ? ((const uint8_t *)p)[k] : ((const uint16_t *)p)[k];
  return v;
#endif
}

OW_KERNEL real load_reals(const ow_t *plane, int64_t at) {
  if (OW_FLOATING) return ow_load_f32((const float *)(plane + at), LANES);
  return to_real(load_integers(plane + at, sizeof(ow_t)));
}

// Puts the lanes of `count` packed vectors in order.
OW_KERNEL ow_vu8 straightened(ow_vu8 packed, int count) {
  const int share = 4 / count, words = LANES / count;  // of one vector: in a segment, and in all
  integer order;
  OW_UNROLLED(k, LANES) order[k] = k % words / share * 4 + k / words * share + k % share;
  return (ow_vu8)__builtin_shuffle((integer)packed, order);
}

OW_KERNEL void store_group(void *plane, int64_t at, int size, const integer v[GROUP]) {
  OW_UNROLLED(k, size) {
    const ow_vu8 bytes = size == 1   ? straightened(pack_u8(v), 4)
                         : size == 2 ? straightened(pack_u16(v[2 * k], v[2 * k + 1]), 2)
                                     : (ow_vu8)v[k];
    memcpy((char *)plane + at * size + k * sizeof bytes, &bytes, sizeof bytes);
  }
}

#include "rgb.h"

OW_KERNEL pixel load_pixel(const piece *p, int64_t at, int channels, bool is_rgb) {
  if (is_rgb) return load_rgb((const ow_t *)p->from[0] + 3 * at);
  pixel given = {0};
  OW_UNROLLED(c, channels) given.of[c] = load_reals(p->from[c], at);
  return given;
}

// Stores `formula`, a result_pixel in terms of the pixel `given`, for all of a piece. The counts of
// channels and the size of the result's elements are constants.
#define MAP_PIXELS(whole, inputs, outputs, size, given, formula)        \
  do {                                                                  \
    const piece own_ = *(whole);                                        \
    if (TAKES_RGB && (inputs) == 3 && own_.is_rgb)                      \
      MAP_GROUPS(own_, 3, outputs, size, true, given, formula)          \
    else MAP_GROUPS(own_, inputs, outputs, size, false, given, formula) \
  } while (0)

#define MAP_GROUPS(p, inputs, outputs, size, is_rgb, given, formula)                            \
  for (int64_t at_ = 0; at_ < p.count; at_ += GROUP * LANES) {                                  \
    const bool interleaves_ = is_rgb && (outputs) == 3;                                         \
    integer results_[outputs][GROUP];                                                           \
    OW_UNROLLED(k_, GROUP) {                                                                    \
      const pixel given = load_pixel(&p, at_ + k_ * LANES, inputs, is_rgb);                     \
      const result_pixel result_ = (formula);                                                   \
      if (interleaves_) store_rgb((ow_t *)p.to[0] + 3 * (at_ + k_ * LANES), result_);           \
      OW_UNROLLED(c_, outputs) results_[c_][k_] = result_.of[c_];                               \
    }                                                                                           \
    if (!interleaves_) OW_UNROLLED(c_, outputs) store_group(p.to[c_], at_, size, results_[c_]); \
  }

// One channel of a piece, as a piece of its own.
OW_KERNEL piece channel_of(const piece *p, int c) {
  return (piece){{p->from[c]}, {p->to[c]}, 1, 1, p->first, p->count};
}

#endif
