// A run of pixels is deinterleaved into one vector for each channel, converted with OpenCV's
// arithmetic, and interleaved again. Integers use fixed point.
//
//   formulas.h, hsv.h   one pixel's BT.601 grey and YUV, and its HSV; for both devices
//   lanes.h             those formulas on vectors, in 32-bit lanes
//   uint8.h             the same sums for uint8, in 16-bit lanes
//   swap_red_blue.h     RGB to BGR by byte shuffles, without deinterleaving
//   nv12.h              4:2:0 chroma subsampling, the one conversion that is not pointwise
#include "nv12.h"
#include "opwright/image/pointwise.h"
#include "swap_red_blue.h"
#include "uint8.h"

enum { SIZE = sizeof(ow_t), UINT16_MIDDLE = 32768 };

OW_KERNEL int_pixel gray_pixel(int_pixel p) {
  return int_pixel_of(fixed_gray(p), p.of[1], p.of[2]);
}

OW_KERNEL ow_channels to_gray(ow_channels run, bool blue_first) {
  if (OW_FLOATING) return (ow_channels){{(ow_px)real_gray(as_real_pixel(run), blue_first)}};
  const ow_channels rgb = blue_first ? swapped(run) : run;
  return SIZE == 1 ? (ow_channels){{uint8_gray(rgb)}} : MAP_UINT16(gray_pixel, rgb);
}

OW_KERNEL ow_channels rgb2yuv(ow_channels run) {
  if (OW_FLOATING) return from_real_pixel(real_rgb2yuv(as_real_pixel(run)));
  if (SIZE == 2) return MAP_UINT16(fixed_rgb2yuv, run, UINT16_MIDDLE);
  return packed_bytes(rgb2yuv_of_half(run, false), rgb2yuv_of_half(run, true));
}

OW_KERNEL ow_channels yuv2rgb(ow_channels run) {
  if (OW_FLOATING) return from_real_pixel(real_yuv2rgb(as_real_pixel(run)));
  if (SIZE == 2) return MAP_UINT16(fixed_yuv2rgb, run, UINT16_MIDDLE);
  return packed_bytes(yuv2rgb_of_half(run, false), yuv2rgb_of_half(run, true));
}

OW_KERNEL ow_channels rgb2hsv(ow_channels run) {
  return OW_FLOATING ? from_real_pixel(real_rgb2hsv(as_real_pixel(run))) : uint8_rgb2hsv(run);
}

OW_KERNEL ow_channels hsv2rgb(ow_channels run) {
  return OW_FLOATING ? from_real_pixel(real_hsv2rgb(as_real_pixel(run))) : uint8_hsv2rgb(run);
}

// Grey stands for three equal channels, and a missing alpha is opaque.
OW_KERNEL ow_channels to_rgba(ow_channels run, int channels) {
  if (channels == 1) run.of[1] = run.of[2] = run.of[0];
  if (channels < 4) run.of[3] = OW_FLOATING ? (ow_px)splat(1) : ~(ow_px){0};
  return run;
}

static ow_channels converted(ow_channels run, int channels, int code) {
  switch (code) {
    case CODE_RGB2GRAY: return to_gray(run, false);
    case CODE_BGR2GRAY: return to_gray(run, true);
    case CODE_RGB2YUV: return rgb2yuv(run);
    case CODE_YUV2RGB: return yuv2rgb(run);
    case CODE_RGB2HSV: return rgb2hsv(run);
    case CODE_HSV2RGB: return hsv2rgb(run);
    case CODE_RGB2RGBA: return to_rgba(run, channels);
    default: return swapped(to_rgba(run, channels));
  }
}

static void convert_runs(ow_pixels to, ow_pixels from, int code) {
  OW_FOR_ALIGNED_RUNS(at, to) {
    ow_store_whole_run(to, at, converted(ow_load_whole_run(from, at), from.channels, code));
  }
}

// A loop with nothing left to decide, for a row that is interleaved and stays in the caches.
static void convert_interleaved(ow_pixels to, ow_pixels from, int channels, int code) {
  from.channels = channels;
  to.planar = from.planar = to.streams = from.streams = false;
  if (channels == 3 && code == CODE_RGB2BGR) swap_row(to, from);
  else convert_runs(to, from, code);
}

// Such a loop pays where there is little arithmetic to hide the decisions.
static void convert(ow_pixels to, int channels, ow_pixels from, int code) {
  to.channels = channels;
  const bool moves = code == CODE_RGB2BGR || code == CODE_RGB2RGBA;
  const bool is_light = moves || channels == 1 || OW_FLOATING;
  const bool plain = is_light && !to.planar && !from.planar && !to.streams;
  if (plain && from.channels == 3) convert_interleaved(to, from, 3, code);
  else if (plain && moves && from.channels == 1) convert_interleaved(to, from, 1, code);
  else if (plain && moves) convert_interleaved(to, from, 4, code);
  else convert_runs(to, from, code);
}

// Flattening makes a loop for each code. Forcing the functions above inline would too, but without
// optimisation every such loop would keep every code.
static __attribute__((flatten)) void convert_row(ow_pixels to, ow_pixels from, int code) {
  to.size = from.size = SIZE;
  const bool has_hsv = SIZE != 2;
  if (code == CODE_RGB2GRAY) convert(to, 1, from, CODE_RGB2GRAY);
  else if (code == CODE_BGR2GRAY) convert(to, 1, from, CODE_BGR2GRAY);
  else if (code == CODE_RGB2YUV) convert(to, 3, from, CODE_RGB2YUV);
  else if (code == CODE_YUV2RGB) convert(to, 3, from, CODE_YUV2RGB);
  else if (has_hsv && code == CODE_RGB2HSV) convert(to, 3, from, CODE_RGB2HSV);
  else if (has_hsv && code == CODE_HSV2RGB) convert(to, 3, from, CODE_HSV2RGB);
  else if (code == CODE_RGB2RGBA) convert(to, 4, from, CODE_RGB2RGBA);
  else convert(to, 3, from, CODE_RGB2BGR);
}

OW_KERNEL void kernel(ow_band band, ow_image x, int code, ow_image out) {
  if (SIZE == 1 && code == CODE_NV122RGB) return nv12_to_rgb(band, x, out);
  if (SIZE == 1 && code == CODE_RGB2NV12) return rgb_to_nv12(band, x, out);
  ow_map_rows(band, x, out, SIZE, convert_row, code);
}
