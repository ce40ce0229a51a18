// Between pixels in memory and vectors of one channel, with a pixel in each lane.
#ifndef OPS_WARP_AFFINE_LANES_H_
#define OPS_WARP_AFFINE_LANES_H_

#include "opwright/image/gather.h"
#include "opwright/image/moves.h"

typedef ow_px_f32 real;
enum { LANES = OW_PIXEL_LANES, SIZE = sizeof(ow_t), PER_WORD = 4 / SIZE };
#define LARGEST (~0u >> (32 - 8 * SIZE))

OW_KERNEL real multiply_add(real a, real b, real c) { return ow_px_fma(a, b, c); }
OW_KERNEL real splat(float x) { return x - (real){0}; }

#include "filters.h"

// Element `k` of what ow_gather read.
OW_KERNEL real element_of(const ow_px *words, int k) {
  const ow_px_u32 word = (ow_px_u32)words[k / PER_WORD];
  if (OW_FLOATING) return (real)word;
  const int place = k % PER_WORD;
  ow_px_u32 bits = word >> place * 8 * SIZE & LARGEST;
  if (place % 3 && SIZE == 1) {  // one instruction, where the shift and the mask are two
    const ow_px_u32 firsts = (ow_px_u32)ow_px_byte_numbers() % OW_SEGMENT_BYTES;
    bits =
        (ow_px_u32)ow_px_lookup((ow_px)word, (ow_px)((firsts + place) | OW_PX_ZERO * 0x1010100u));
  }
  return __builtin_convertvector((ow_px_i32)bits, real);
}

// Rounds `values`, which has a vector for each channel, and writes LANES pixels.
OW_KERNEL void store_pixels(char *to, const real *values, int channels) {
  // A pixel is first padded to a whole number of words that is a power of two.
  const int bytes = channels * SIZE, words = bytes <= 4 ? 1 : bytes <= 8 ? 2 : 4;
  ow_px v[4] = {0};
  OW_UNROLLED(c, channels) {
    const ow_px_u32 bits = OW_FLOATING ? (ow_px_u32)values[c] : (ow_px_u32)ow_px_round(values[c]);
    v[c / PER_WORD] |= (ow_px)(bits << c % PER_WORD * 8 * SIZE);
  }
  if (words == 4) ow_px_transpose(v, 4);
  if (words == 2) {
    const ow_px first = v[0];
    v[0] = ow_px_zip_low(first, v[1], 4), v[1] = ow_px_zip_high(first, v[1], 4);
  }

  const ow_px numbers = ow_px_byte_numbers() % OW_SEGMENT_BYTES;
  const ow_px unpadded = numbers + numbers / (uint8_t)bytes * (uint8_t)(4 * words - bytes);
  const int used = 4 / words * bytes, pieces = words * OW_PX_BYTES / OW_SEGMENT_BYTES;
  OW_UNROLLED(k, pieces) {
    const bool has_gaps = bytes % 4;
    const ow_px packed =
        has_gaps ? ow_px_lookup(v[k % words], unpadded % OW_SEGMENT_BYTES) : v[k % words];
    const ow_segment piece = ow_segment_of(packed, k / words);
    const uint64_t low = piece[0];
    const uint32_t third = piece[1];
    if (used <= 8) memcpy(to + k * used, &low, used);
    else if (used == OW_SEGMENT_BYTES || k + 1 < pieces)
      memcpy(to + k * used, &piece, sizeof piece);
    else memcpy(to + k * used, &low, 8), memcpy(to + k * used + 8, &third, 4);
  }
}

#endif
