// One pixel's conversions, with OpenCV's constants and its order of roundings, for both devices.
// The includer defines `real` and `integer`: vectors of float and int32_t, or one of each.
// Integer results may be out of range, and are saturated when they are stored.
#ifndef OPS_CVT_COLOR_FORMULAS_H_
#define OPS_CVT_COLOR_FORMULAS_H_

typedef struct {
  real of[3];
} real_pixel;

typedef struct {
  integer of[3];
} int_pixel;

OW_KERNEL real_pixel real_pixel_of(real a, real b, real c) {
  const real_pixel pixel = {{a, b, c}};
  return pixel;
}

OW_KERNEL int_pixel int_pixel_of(integer a, integer b, integer c) {
  const int_pixel pixel = {{a, b, c}};
  return pixel;
}

// Drops `bits` of fraction. Halves round up.
OW_KERNEL integer descale(integer fixed, int bits) { return (fixed + (1 << (bits - 1))) >> bits; }

// BT.601 in fixed point. Grey has 15 bits of fraction, and YUV has 14.
static const int GRAY_R = 9798, GRAY_G = 19235, GRAY_B = 3735;
static const int Y_R = 4899, Y_G = 9617, Y_B = 1868, U_B = 8061, V_R = 14369;
static const int R_V = 18678, G_U = -6472, G_V = -9519, B_U = 33292;

OW_KERNEL integer fixed_gray(int_pixel p) {
  return descale(p.of[0] * GRAY_R + p.of[1] * GRAY_G + p.of[2] * GRAY_B, 15);
}

// `half` is the chroma of grey.
OW_KERNEL int_pixel fixed_rgb2yuv(int_pixel p, int half) {
  const integer r = p.of[0], g = p.of[1], b = p.of[2];
  const integer y = descale(r * Y_R + g * Y_G + b * Y_B, 14);
  return int_pixel_of(y, descale((b - y) * U_B, 14) + half, descale((r - y) * V_R, 14) + half);
}

OW_KERNEL int_pixel fixed_yuv2rgb(int_pixel p, int half) {
  const integer y = p.of[0], u = p.of[1] - half, v = p.of[2] - half;
  return int_pixel_of(y + descale(v * R_V, 14), y + descale(u * G_U + v * G_V, 14),
                      y + descale(u * B_U, 14));
}

// The sum starts with the channel that comes first in memory.
OW_KERNEL real real_gray(real_pixel p, bool blue_first) {
  const float first = blue_first ? 0.114f : 0.299f, last = blue_first ? 0.299f : 0.114f;
  return multiply_add(p.of[2], splat(last), multiply_add(p.of[1], splat(0.587f), p.of[0] * first));
}

OW_KERNEL real_pixel real_rgb2yuv(real_pixel p) {
  const real r = p.of[0], b = p.of[2], y = real_gray(real_pixel_of(b, p.of[1], r), true);
  return real_pixel_of(y, multiply_add(b - y, splat(0.492f), splat(0.5f)),
                       multiply_add(r - y, splat(0.877f), splat(0.5f)));
}

OW_KERNEL real_pixel real_yuv2rgb(real_pixel p) {
  const real y = p.of[0], u = p.of[1] - 0.5f, v = p.of[2] - 0.5f;
  return real_pixel_of(multiply_add(v, splat(1.140f), y),
                       multiply_add(v, splat(-0.581f), multiply_add(u, splat(-0.395f), y)),
                       multiply_add(u, splat(2.032f), y));
}

// NV12 has video's ranges, 16 to 235 and 16 to 240, and 20 bits of fraction.
static const int VIDEO_R = 269484, VIDEO_G = 528482, VIDEO_B = 102760, VIDEO_BLACK = 16;

OW_KERNEL integer video_u(int_pixel p) {
  return descale(p.of[2] * 460324 - p.of[0] * 155188 - p.of[1] * 305135 + (128 << 20), 20);
}

OW_KERNEL integer video_v(int_pixel p) {
  return descale(p.of[0] * 460324 - p.of[1] * 385875 - p.of[2] * 74448 + (128 << 20), 20);
}

// What four pixels share: all of each channel's sum but the term of y, its rounding included.
OW_KERNEL int_pixel chroma_terms(integer u, integer v) {
  const int rest = (1 << 19) - VIDEO_BLACK * 1220542;
  u -= 128, v -= 128;
  return int_pixel_of(v * 1673527 + rest, rest - v * 852492 - u * 409993, u * 2116026 + rest);
}

// `y` must be at least VIDEO_BLACK.
OW_KERNEL int_pixel video_rgb(integer y, int_pixel terms) {
  const integer light = y * 1220542;
  return int_pixel_of((light + terms.of[0]) >> 20, (light + terms.of[1]) >> 20,
                      (light + terms.of[2]) >> 20);
}

#endif
