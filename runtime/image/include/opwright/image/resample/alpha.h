// Interleaved pixels of 2 or 4 channels, to and from the form of premultiplied.h.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_ALPHA_H_
#define OPWRIGHT_IMAGE_RESAMPLE_ALPHA_H_

#include "opwright/elements.h"
#include "opwright/image/arithmetic.h"
#include "opwright/image/resample/premultiplied.h"

// With t = n + 128, (t + t / 256) / 256 is n / 255 rounded to nearest, for any product of bytes.
OW_KERNEL ow_px_u16 bytes_times_alpha(ow_px_u16 colours, ow_px_u16 alphas) {
  const ow_px_u16 t = colours * alphas + 128;
  return (t + (t >> 8)) >> 8;
}

// A 32-bit lane is one pixel of four bytes, or two of two.
OW_KERNEL ow_px premultiply_bytes(ow_px pixels, int channels) {
  const ow_px_u16 even = (ow_px_u16)pixels & 0xff, odd = (ow_px_u16)pixels >> 8;
  if (channels == 2) return (ow_px)(bytes_times_alpha(even, odd) | odd << 8);
  const ow_px_u32 alpha = (ow_px_u32)pixels >> 24;
  // Alpha itself is multiplied by 255, which keeps it.
  return (ow_px)(bytes_times_alpha(even, (ow_px_u16)(alpha | alpha << 16)) |
                 bytes_times_alpha(odd, (ow_px_u16)(alpha | 0xff0000)) << 8);
}

// A quotient that is not whole is at least 1/255 below the next that is. Up to 256 the two
// roundings add under 2^-14, so 2^-9 more lifts a whole quotient over its threshold, and no other.
OW_KERNEL ow_px unpremultiply_bytes(ow_px pixels, int channels) {
  const ow_px_u32 words = (ow_px_u32)pixels;
  ow_px_u32 result = words & (channels == 2 ? 0xff00ff00 : 0xff000000);
#pragma GCC unroll 2
  for (int first = 0; first < 4; first += channels) {
    ow_px_i32 alpha = (ow_px_i32)(words >> 8 * (first + channels - 1) & 0xff);
    alpha |= (alpha == 0) & 0xff;
    const ow_px_f32 factor = 255 / __builtin_convertvector(alpha, ow_px_f32);
#pragma GCC unroll 3
    for (int c = first; c < first + channels - 1; c++) {
      const ow_px_f32 colour =
          __builtin_convertvector((ow_px_i32)(words >> 8 * c & 0xff), ow_px_f32);
      const ow_px_i32 quotient = __builtin_convertvector(colour * factor + 0x1p-9f, ow_px_i32);
      result |= (ow_px_u32)((quotient | (quotient > 0xff)) & 0xff) << 8 * c;
    }
  }
  return (ow_px)result;
}

OW_KERNEL ow_px convert_bytes(ow_px pixels, int channels, bool multiplies) {
  return multiplies ? premultiply_bytes(pixels, channels) : unpremultiply_bytes(pixels, channels);
}

OW_KERNEL ow_t convert_colour(ow_t colour, ow_t alpha, bool multiplies) {
  if (OW_FLOATING) return multiplies ? colour * alpha : ow_over_alpha_f32(colour, alpha);
  const uint32_t opaque = sizeof(ow_t) == 1 ? UINT8_MAX : UINT16_MAX;
  return multiplies ? ow_times_alpha(colour, alpha, opaque) : ow_over_alpha(colour, alpha, opaque);
}

// `channels` and `multiplies` are constants.
OW_KERNEL void convert_pixels(ow_t *to, const ow_t *from, int64_t width, int channels,
                              bool multiplies) {
  const int64_t count = width * channels;
  int64_t at = 0;
  for (; sizeof(ow_t) == 1 && at + OW_PX_BYTES <= count; at += OW_PX_BYTES) {
    ow_px_store(to + at, convert_bytes(ow_px_load(from + at), channels, multiplies));
  }
  for (; at < count; at += channels) {
    const ow_t alpha = to[at + channels - 1] = from[at + channels - 1];
    OW_UNROLLED(c, channels - 1) to[at + c] = convert_colour(from[at + c], alpha, multiplies);
  }
}

// `to` may be `from`.
OW_OUTLINE void ow_premultiply(void *to, const void *from, int64_t width, int channels) {
  if (channels == 2) convert_pixels(to, from, width, 2, true);
  else convert_pixels(to, from, width, 4, true);
}

OW_OUTLINE void ow_unpremultiply(void *pixels, int64_t width, int channels) {
  if (channels == 2) convert_pixels(pixels, pixels, width, 2, false);
  else convert_pixels(pixels, pixels, width, 4, false);
}

#endif
