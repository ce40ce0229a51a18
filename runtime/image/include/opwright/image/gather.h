// Vectors with one pixel in each 32-bit lane, for CPU kernels that read at computed places.
#ifndef OPWRIGHT_IMAGE_GATHER_H_
#define OPWRIGHT_IMAGE_GATHER_H_

#include "opwright/image/arithmetic.h"

enum { OW_PIXEL_LANES = OW_PX_BYTES / 4 };
typedef uint64_t ow_segment __attribute__((vector_size(OW_SEGMENT_BYTES)));

// Each branch defines:
//
//   ow_segment_of(v, s)
//   ow_gather_word(base, offsets)      lane k gets the word at base + offsets[k], at any alignment
//   ow_gather_pair(to, base, offsets)  likewise, two consecutive words into two vectors
#if OW_PX_BYTES == 32

OW_INLINE ow_segment ow_segment_of(ow_px v, int s) {
  return (ow_segment)(s ? _mm256_extracti128_si256((__m256i)v, 1)
                        : _mm256_castsi256_si128((__m256i)v));
}

// A broadcast is a plain load, and a blend runs on any port. The gather instruction is slower on
// AMD's processors, and on those of Intel's that have the Downfall mitigation.
OW_INLINE __m256 ow_broadcast_word(const char *p) {
  float word;
  memcpy(&word, p, sizeof word);
  return _mm256_set1_ps(word);
}

OW_INLINE __m256d ow_broadcast_pair(const char *p) {
  double pair;
  memcpy(&pair, p, sizeof pair);
  return _mm256_set1_pd(pair);
}

OW_INLINE ow_px ow_gather_word(const char *base, const int32_t *offsets) {
  __m256 two[4];
  OW_UNROLLED(k, 4) {
    two[k] = _mm256_blend_ps(ow_broadcast_word(base + offsets[2 * k]),
                             ow_broadcast_word(base + offsets[2 * k + 1]), 0xaa);
  }
  return (ow_px)_mm256_blend_ps(_mm256_blend_ps(two[0], two[1], 0xcc),
                                _mm256_blend_ps(two[2], two[3], 0xcc), 0xf0);
}

OW_INLINE void ow_gather_pair(ow_px *to, const char *base, const int32_t *offsets) {
  __m256d two[4];
  OW_UNROLLED(k, 4) {
    two[k] = _mm256_blend_pd(ow_broadcast_pair(base + offsets[2 * k]),
                             ow_broadcast_pair(base + offsets[2 * k + 1]), 0xa);
  }
  const __m256 a = (__m256)_mm256_blend_pd(two[0], two[2], 0xc);
  const __m256 b = (__m256)_mm256_blend_pd(two[1], two[3], 0xc);
  to[0] = (ow_px)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0));
  to[1] = (ow_px)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
}

#else

OW_INLINE ow_segment ow_segment_of(ow_px v, int s) { return (ow_segment)v; }

OW_INLINE ow_px ow_gather_word(const char *base, const int32_t *offsets) {
  uint32_t words[OW_PIXEL_LANES];
  OW_UNROLLED(k, OW_PIXEL_LANES) memcpy(&words[k], base + offsets[k], sizeof words[k]);
  return (ow_px)(ow_px_u32){words[0], words[1], words[2], words[3]};
}

OW_INLINE void ow_gather_pair(ow_px *to, const char *base, const int32_t *offsets) {
  uint64_t pairs[OW_PIXEL_LANES];
  OW_UNROLLED(k, OW_PIXEL_LANES) memcpy(&pairs[k], base + offsets[k], sizeof pairs[k]);
  const ow_px_i32 a = (ow_px_i32)(ow_segment){pairs[0], pairs[1]};
  const ow_px_i32 b = (ow_px_i32)(ow_segment){pairs[2], pairs[3]};
  to[0] = (ow_px)__builtin_shuffle(a, b, (ow_px_i32){0, 2, 4, 6});
  to[1] = (ow_px)__builtin_shuffle(a, b, (ow_px_i32){1, 3, 5, 7});
}

#endif

// Lane k of to[0], to[1]... gets the words at base + offsets[k]. Up to 4 bytes beyond `bytes` are
// read, and `to` has room for them. `bytes` is a constant.
OW_INLINE void ow_gather(ow_px *to, const char *base, const int32_t *offsets, int bytes) {
#pragma GCC unroll 4
  for (int at = 0; at < bytes; at += OW_SEGMENT_BYTES, to += 4) {
    if (bytes - at <= 4) {
      *to = ow_gather_word(base + at, offsets);
    } else if (bytes - at <= 8) {
      ow_gather_pair(to, base + at, offsets);
    } else {
      char *places[OW_PIXEL_LANES];
      OW_UNROLLED(k, OW_PIXEL_LANES) places[k] = (char *)base + offsets[k];
      OW_UNROLLED(k, 4) to[k] = ow_px_load_rows(places + k, 4, at);
      ow_px_transpose(to, 4);
#if OW_PX_BYTES == 32
      // Otherwise GCC puts off each shuffle until its use, and spills: 7% of a bicubic warp.
      OW_UNROLLED(k, 4) __asm__("" : "+v"(to[k]));
#endif
    }
  }
}

#endif
