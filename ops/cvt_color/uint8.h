// uint8 on the CPU. The sums of formulas.h fit in 16-bit lanes if each weight is split into two
// signed bytes: the sum of the low ones matters only for what it carries into that of the high.
#ifndef OPS_CVT_COLOR_UINT8_H_
#define OPS_CVT_COLOR_UINT8_H_

#include "lanes.h"

OW_KERNEL int16_t low_digit(int weight) { return (int8_t)weight; }
OW_KERNEL int16_t high_digit(int weight) { return (weight - low_digit(weight)) / 256; }

OW_KERNEL ow_px_i16 weigh_pairs(ow_px pairs, int first, int second) {
  return ow_px_dot_bytes(pairs, (ow_px)((ow_px_i16){0} + (int16_t)(second * 256 + (uint8_t)first)));
}

// For half of a run, and weights of one digit.
OW_KERNEL ow_px_i16 weigh(ow_channels rgb, bool upper, int16_t red, int16_t green, int16_t blue) {
  const ow_px_i16 b = (ow_px_i16)widened(rgb, 1, upper).of[2];
  return weigh_pairs(zipped(rgb.of[0], rgb.of[1], 1, upper), red, green) + b * blue;
}

// Likewise for weights that have 15 bits of fraction, rounded.
OW_KERNEL ow_px_i16 luma(ow_channels rgb, bool upper, int red, int green, int blue) {
  const ow_px_i16 high = weigh(rgb, upper, high_digit(red), high_digit(green), high_digit(blue));
  const ow_px_i16 low = weigh(rgb, upper, low_digit(red), low_digit(green), low_digit(blue));
  return ow_px_scale(high + (low >> 8), 256);
}

OW_KERNEL ow_px uint8_gray(ow_channels rgb) {
  return ow_px_pack_u8(luma(rgb, false, GRAY_R, GRAY_G, GRAY_B),
                       luma(rgb, true, GRAY_R, GRAY_G, GRAY_B));
}

OW_KERNEL ow_channels rgb2yuv_of_half(ow_channels rgb, bool upper) {
  const ow_channels wide = widened(rgb, 1, upper);
  const ow_px_i16 y = luma(rgb, upper, 2 * Y_R, 2 * Y_G, 2 * Y_B);
  const ow_px_i16 u = ow_px_scale((ow_px_i16)wide.of[2] - y, 2 * U_B) + 128;
  const ow_px_i16 v = ow_px_scale((ow_px_i16)wide.of[0] - y, 2 * V_R) + 128;
  return (ow_channels){{(ow_px)y, (ow_px)u, (ow_px)v}};
}

OW_KERNEL ow_px_i16 weigh_chroma(ow_px uv, int16_t of_u, int16_t of_v) {
  return weigh_pairs(uv, of_u, of_v) - (int16_t)(128 * (of_u + of_v));
}

OW_KERNEL ow_channels yuv2rgb_of_half(ow_channels yuv, bool upper) {
  const ow_channels wide = widened(yuv, 1, upper);
  const ow_px_i16 y = (ow_px_i16)wide.of[0], u = (ow_px_i16)wide.of[1] - 128,
                  v = (ow_px_i16)wide.of[2] - 128;
  const ow_px uv = zipped(yuv.of[1], yuv.of[2], 1, upper);
  const ow_px_i16 green = weigh_chroma(uv, high_digit(G_U), high_digit(G_V)) +
                          (weigh_chroma(uv, low_digit(G_U), low_digit(G_V)) >> 8);
  return (ow_channels){{(ow_px)(y + ow_px_scale(2 * v, R_V)), (ow_px)(y + ow_px_scale(green, 512)),
                        (ow_px)(y + ow_px_scale(4 * u, B_U / 2))}};
}

// The place on the circle is terms[0] - terms[1] + terms[2] * range.
OW_KERNEL ow_channels rgb2hsv_of_half(ow_channels terms, ow_px range, ow_px v, bool upper) {
  const ow_channels wide = widened(terms, 1, upper);
  ow_channels given = widened((ow_channels){{{0}, range, v}}, 1, upper);
  const ow_px_i16 primary = (ow_px_i16)wide.of[2] * (ow_px_i16)given.of[1];
  given.of[0] = (ow_px)((ow_px_i16)wide.of[0] - (ow_px_i16)wide.of[1] + primary);
  const ow_channels result = MAP_UINT16(hue_and_saturation, given);
  const ow_px_i16 h = (ow_px_i16)result.of[0];
  return (ow_channels){{(ow_px)(h - ((h >= 180) & 180)), result.of[1]}};
}

// Red, green and blue are 1, 3 and 5 sixths from magenta. The largest channel picks one of them,
// and the other two say how far from it the pixel is.
OW_KERNEL ow_channels uint8_rgb2hsv(ow_channels rgb) {
  const ow_px r = rgb.of[0], g = rgb.of[1], b = rgb.of[2];
  const ow_px v = ow_px_greater(ow_px_greater(r, g), b);
  const ow_px range = v - ow_px_lesser(ow_px_lesser(r, g), b);
  const ow_px red = (ow_px)(v == r), green = (ow_px)(v == g) & ~red;
  const ow_channels terms = {{ow_select(v == r, g, ow_select(v == g, b, r)),
                              ow_select(v == r, b, ow_select(v == g, r, g)),
                              5 - (red & 4) - (green & 2)}};
  const ow_channels hs =
      packed_bytes(rgb2hsv_of_half(terms, range, v, false), rgb2hsv_of_half(terms, range, v, true));
  return (ow_channels){{hs.of[0], hs.of[1], v}};
}

OW_KERNEL ow_channels uint8_hsv2rgb(ow_channels hsv) {
  const ow_channels shade = MAP_UINT8(uint8_shades, hsv);
  // Below 180 the difference wraps around, and is the greater.
  const ow_px sixth = ow_px_lesser(hsv.of[0], hsv.of[0] - 180) / 30;
  return (ow_channels){
      {SHADE_IN(sixth, 5, shade), SHADE_IN(sixth, 1, shade), SHADE_IN(sixth, 3, shade)}};
}

#endif
