// One pixel's conversions, with OpenCV's constants and its order of roundings, for both devices.
// The includer defines `real` and `whole`: vectors of float and int32_t, or one of each.
// Whole results may be out of range, and are saturated when they are stored.
#ifndef OPS_CVT_COLOR_FORMULAS_H_
#define OPS_CVT_COLOR_FORMULAS_H_

typedef struct {
  real of[3];
} reals;

typedef struct {
  whole of[3];
} wholes;

OW_KERNEL reals reals_of(real a, real b, real c) {
  const reals pixel = {{a, b, c}};
  return pixel;
}

OW_KERNEL wholes wholes_of(whole a, whole b, whole c) {
  const wholes pixel = {{a, b, c}};
  return pixel;
}

// Drops `bits` of fraction. Halves round up.
OW_KERNEL whole descale(whole fixed, int bits) { return (fixed + (1 << (bits - 1))) >> bits; }

// BT.601 in fixed point. Grey has 15 bits of fraction, and YUV has 14.
static const int GRAY_R = 9798, GRAY_G = 19235, GRAY_B = 3735;
static const int Y_R = 4899, Y_G = 9617, Y_B = 1868, U_B = 8061, V_R = 14369;
static const int R_V = 18678, G_U = -6472, G_V = -9519, B_U = 33292;

OW_KERNEL whole whole_gray(wholes p) {
  return descale(p.of[0] * GRAY_R + p.of[1] * GRAY_G + p.of[2] * GRAY_B, 15);
}

// `half` is the chroma of grey.
OW_KERNEL wholes whole_rgb2yuv(wholes p, int half) {
  const whole r = p.of[0], g = p.of[1], b = p.of[2];
  const whole y = descale(r * Y_R + g * Y_G + b * Y_B, 14);
  return wholes_of(y, descale((b - y) * U_B, 14) + half, descale((r - y) * V_R, 14) + half);
}

OW_KERNEL wholes whole_yuv2rgb(wholes p, int half) {
  const whole y = p.of[0], u = p.of[1] - half, v = p.of[2] - half;
  return wholes_of(y + descale(v * R_V, 14), y + descale(u * G_U + v * G_V, 14),
                   y + descale(u * B_U, 14));
}

// The sum starts with the channel that comes first in memory.
OW_KERNEL real real_gray(reals p, bool blue_first) {
  const float first = blue_first ? 0.114f : 0.299f, last = blue_first ? 0.299f : 0.114f;
  return fused(p.of[2], splat(last), fused(p.of[1], splat(0.587f), p.of[0] * first));
}

OW_KERNEL reals real_rgb2yuv(reals p) {
  const real r = p.of[0], b = p.of[2], y = real_gray(reals_of(b, p.of[1], r), true);
  return reals_of(y, fused(b - y, splat(0.492f), splat(0.5f)),
                  fused(r - y, splat(0.877f), splat(0.5f)));
}

OW_KERNEL reals real_yuv2rgb(reals p) {
  const real y = p.of[0], u = p.of[1] - 0.5f, v = p.of[2] - 0.5f;
  return reals_of(fused(v, splat(1.140f), y), fused(v, splat(-0.581f), fused(u, splat(-0.395f), y)),
                  fused(u, splat(2.032f), y));
}

// NV12 has video's ranges, 16 to 235 and 16 to 240, and 20 bits of fraction.
static const int VIDEO_R = 269484, VIDEO_G = 528482, VIDEO_B = 102760, VIDEO_BLACK = 16;

OW_KERNEL whole video_u(wholes p) {
  return descale(p.of[2] * 460324 - p.of[0] * 155188 - p.of[1] * 305135 + (128 << 20), 20);
}

OW_KERNEL whole video_v(wholes p) {
  return descale(p.of[0] * 460324 - p.of[1] * 385875 - p.of[2] * 74448 + (128 << 20), 20);
}

// What four pixels share: all of each channel's sum but the term of y, its rounding included.
OW_KERNEL wholes video_tint(whole u, whole v) {
  const int rest = (1 << 19) - VIDEO_BLACK * 1220542;
  u -= 128, v -= 128;
  return wholes_of(v * 1673527 + rest, rest - v * 852492 - u * 409993, u * 2116026 + rest);
}

// `y` must be at least VIDEO_BLACK.
OW_KERNEL wholes video_rgb(whole y, wholes tint) {
  const whole light = y * 1220542;
  return wholes_of((light + tint.of[0]) >> 20, (light + tint.of[1]) >> 20,
                   (light + tint.of[2]) >> 20);
}

#endif
