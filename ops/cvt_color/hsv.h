// HSV, for both devices. In float32 the hue is in degrees, and the rest is 0 to 1. In uint8 it is
// in units of two degrees, and the rest is 0 to 255.
#ifndef OPS_CVT_COLOR_HSV_H_
#define OPS_CVT_COLOR_HSV_H_

#include <float.h>

#include "formulas.h"

// OpenCV multiplies by reciprocals with 12 bits of fraction, and adding 3072 rounds to those. None
// is so near a tie that an error of 2 ULP would change it. Where the divisor is 0, so is the
// factor.
OW_KERNEL integer rounded_ratio(real factor, float numerator, real divisor, float offset) {
  const real reciprocal = rough_quotient(numerator, divisor + 0x1p-30f) + 3072 - 3072;
  return truncated(multiply_add(factor, reciprocal, splat(offset + 0.5f)));
}

// From a pixel's place on the circle, in sixths from magenta, times its range; its range; and its
// value. Gives the hue plus 180, which is never negative, and the saturation.
OW_KERNEL int_pixel hue_and_saturation(int_pixel p) {
  const real range = to_real(p.of[1]);
  return int_pixel_of(rounded_ratio(to_real(p.of[0]) - range, 30, range, 180),
                      rounded_ratio(range, 255, to_real(p.of[2]), 0), p.of[2]);
}

// NaN, unless all of the pixel is finite.
OW_KERNEL real zero_if_finite(real_pixel p) {
  return multiply_add(p.of[0], splat(0), multiply_add(p.of[1], splat(0), p.of[2] * 0));
}

OW_KERNEL real_pixel real_rgb2hsv(real_pixel p) {
  const real r = p.of[0], g = p.of[1], b = p.of[2];
  const real v = greater(greater(r, g), b), range = v - lesser(lesser(r, g), b);
  const real offset = ow_select(v == r, g - b, ow_select(v == g, b - r, r - g));
  const real red = ow_select(g < b, splat(360), splat(0));
  const real primary = ow_select(v == r, red, ow_select(v == g, splat(120), splat(240)));
  const real h = multiply_add(offset, 60 / (range + FLT_EPSILON), primary);
  const real zero = zero_if_finite(p);
  return real_pixel_of(h + zero, range / (greater(v, -v) + FLT_EPSILON) + zero, v + zero);
}

// For |x| < 2^22. Floats near the constant are 1 apart, so the addition does the rounding.
OW_KERNEL real nearest(real x) { return x + 0x1.8p23f - 0x1.8p23f; }

// In each sixth of the circle, one channel is highest, one is lowest, and one moves between them.
OW_KERNEL real_pixel shades(real way_down, real s, real v) {
  return real_pixel_of(v, v * multiply_add(-s, way_down, splat(1)), v * (1 - s));
}

// They are truncated, as in OpenCV's vector code. The sixth is hue / 30 % 6.
OW_KERNEL int_pixel uint8_shades(int_pixel p) {
  const real turned = to_real(p.of[0]) * (6.0f / 180);
  const integer below = truncated(turned);
  const real fraction = turned - to_real(below);
  const real_pixel shade = shades(ow_select((below & 1) == 0, 1 - fraction, fraction),
                                  to_real(p.of[1]) * (1.0f / 255), to_real(p.of[2]) * (1.0f / 255));
  return int_pixel_of(truncated(shade.of[0] * 255), truncated(shade.of[1] * 255),
                      truncated(shade.of[2] * 255));
}

// The channel that is highest in sixths `first` and `first + 1`.
#define SHADE_IN(sixth, first, shade)                                                       \
  ow_select((sixth == first) | (sixth == (first + 1) % 6), shade.of[0],                     \
            ow_select((sixth == (first + 2) % 6) | (sixth == (first + 5) % 6), shade.of[1], \
                      shade.of[2]))

// A hue outside the circle wraps around.
OW_KERNEL real_pixel real_hsv2rgb(real_pixel p) {
  const real turned = p.of[0] * (6.0f / 360), rounded = nearest(turned);
  const real below = ow_select(rounded > turned, rounded - 1, rounded);
  const real sixth = below - 6 * nearest((below - 2.5f) * (1.0f / 6));
  const real fraction = turned - below, half = sixth * 0.5f;
  const real_pixel shade = shades(ow_select(nearest(half) == half, 1 - fraction, fraction), p.of[1],
                                  p.of[2] + zero_if_finite(p));
  return real_pixel_of(SHADE_IN(sixth, 5, shade), SHADE_IN(sixth, 1, shade),
                       SHADE_IN(sixth, 3, shade));
}

#endif
