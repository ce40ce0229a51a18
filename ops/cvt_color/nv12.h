// NV12 on the CPU: the rows of y, and then a row of u and v in turn for each two of them. A pair of
// u and v serves 2 x 2 pixels, and is taken from the first of them.
#ifndef OPS_CVT_COLOR_NV12_H_
#define OPS_CVT_COLOR_NV12_H_

#include "uint8.h"

// Byte k of each lane. Pixels 0 and 1 of a lane share the chroma in its bytes 0 and 1.
OW_KERNEL integer byte_of(ow_px v, int k) { return (integer)((ow_px_u32)v >> 8 * k) & 255; }

OW_KERNEL int_pixel pixel_of(ow_channels run, int k) {
  return int_pixel_of(byte_of(run.of[0], k), byte_of(run.of[1], k), byte_of(run.of[2], k));
}

// The inverse of byte_of, with saturation.
OW_KERNEL ow_px from_bytes(integer a, integer b, integer c, integer d) {
  static const uint8_t transposed[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return ow_px_lookup(ow_px_pack_u8(ow_px_pack_i16(a, b), ow_px_pack_i16(c, d)),
                      ow_px_repeat(transposed));
}

OW_KERNEL ow_channels decoded(ow_px luma, int_pixel left, int_pixel right) {
  const ow_px y = ow_px_greater(luma, (ow_px){0} + (uint8_t)VIDEO_BLACK);
  const int_pixel a = video_rgb(byte_of(y, 0), left), b = video_rgb(byte_of(y, 1), left),
                  c = video_rgb(byte_of(y, 2), right), d = video_rgb(byte_of(y, 3), right);
  return (ow_channels){{from_bytes(a.of[0], b.of[0], c.of[0], d.of[0]),
                        from_bytes(a.of[1], b.of[1], c.of[1], d.of[1]),
                        from_bytes(a.of[2], b.of[2], c.of[2], d.of[2])}};
}

OW_KERNEL ow_pixels row_of(ow_image image, int64_t y, int channels) {
  image.channels = channels, image.planar &= channels > 1;
  return ow_pixels_in_row(image, y, 1);
}

static void nv12_to_rgb(ow_band band, ow_image x, ow_image out) {
  const bool streams = ow_band_streams();
  for (int64_t top = band.begin, bottom; top < band.end; top = bottom) {
    bottom = ow_min_i64((top | 1) + 1, band.end);
    const ow_pixels chroma = row_of(x, out.height + top / 2, 1);
    OW_FOR_RUNS(at, chroma) {
      const ow_px uv = ow_load_channels(chroma, at).of[0];
      const int_pixel left = chroma_terms(byte_of(uv, 0), byte_of(uv, 1));
      const int_pixel right = chroma_terms(byte_of(uv, 2), byte_of(uv, 3));
      for (int64_t y = top; y < bottom; y++) {
        const ow_px luma = ow_load_channels(row_of(x, y, 1), at).of[0];
        ow_pixels to = row_of(out, y, 3);
        to.streams = streams;
        ow_store_channels(to, at, decoded(luma, left, right));
      }
    }
  }
}

// Of a weight, the signed digits that count 2^15, 2^7 and 1.
OW_KERNEL int16_t digit(int weight, int k) {
  const int sevens = (weight + 64) >> 7;
  return k == 0 ? high_digit(sevens) : k == 1 ? low_digit(sevens) : weight - 128 * sevens;
}

// As in uint8.h, with three digits.
OW_KERNEL ow_px_i16 video_y(ow_channels rgb, bool upper) {
  ow_px_i16 sums[3];
  OW_UNROLLED(k, 3) {
    sums[k] = weigh(rgb, upper, digit(VIDEO_R, k), digit(VIDEO_G, k), digit(VIDEO_B, k));
  }
  return ow_px_scale(sums[0] + ((sums[1] + (sums[2] >> 7)) >> 8), 1024) + (int16_t)VIDEO_BLACK;
}

OW_KERNEL ow_px encoded(ow_channels rgb, bool chroma) {
  if (!chroma) return ow_px_pack_u8(video_y(rgb, false), video_y(rgb, true));
  const int_pixel a = pixel_of(rgb, 0), c = pixel_of(rgb, 2);
  return from_bytes(video_u(a), video_v(a), video_u(c), video_v(c));
}

static void rgb_to_nv12(ow_band band, ow_image x, ow_image out) {
  for (int64_t y = band.begin; y < band.end; y++) {
    const bool chroma = y >= x.height;
    ow_pixels from = ow_pixels_in_row(x, chroma ? 2 * (y - x.height) : y, 1),
              to = row_of(out, y, 1);
    from.streams = to.streams = ow_band_streams();
    OW_FOR_RUNS(at, to) {
      ow_store_channels(to, at, (ow_channels){{encoded(ow_load_channels(from, at), chroma)}});
    }
  }
}

#endif
