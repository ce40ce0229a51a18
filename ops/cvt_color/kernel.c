// Colour conversion is pointwise, but for NV12. formulas.h and hsv.h have the arithmetic.
#include "bytes.h"
#include "nv12.h"

enum { SIZE = sizeof(ow_t), HALF_OF_SHORT = 32768 };

OW_KERNEL ow_channels swapped(ow_channels run) {
  return (ow_channels){{run.of[2], run.of[1], run.of[0]}};
}

OW_KERNEL wholes gray_pixel(wholes p) { return wholes_of(whole_gray(p), p.of[1], p.of[2]); }

OW_KERNEL ow_channels to_gray(ow_channels run, bool blue_first) {
  if (OW_FLOATING) return (ow_channels){{(ow_px)real_gray(as_reals(run), blue_first)}};
  const ow_channels rgb = blue_first ? swapped(run) : run;
  return SIZE == 1 ? (ow_channels){{bytes_gray(rgb)}} : MAP_SHORTS(gray_pixel, rgb);
}

OW_KERNEL ow_channels rgb2yuv(ow_channels run) {
  if (OW_FLOATING) return from_reals(real_rgb2yuv(as_reals(run)));
  if (SIZE == 2) return MAP_SHORTS(whole_rgb2yuv, run, HALF_OF_SHORT);
  return packed_bytes(half_rgb2yuv(run, false), half_rgb2yuv(run, true));
}

OW_KERNEL ow_channels yuv2rgb(ow_channels run) {
  if (OW_FLOATING) return from_reals(real_yuv2rgb(as_reals(run)));
  if (SIZE == 2) return MAP_SHORTS(whole_yuv2rgb, run, HALF_OF_SHORT);
  return packed_bytes(half_yuv2rgb(run, false), half_yuv2rgb(run, true));
}

OW_KERNEL ow_channels rgb2hsv(ow_channels run) {
  return OW_FLOATING ? from_reals(real_rgb2hsv(as_reals(run))) : MAP_BYTES(byte_rgb2hsv, run);
}

OW_KERNEL ow_channels hsv2rgb(ow_channels run) {
  return OW_FLOATING ? from_reals(real_hsv2rgb(as_reals(run))) : bytes_hsv2rgb(run);
}

// Grey stands for three equal channels, and a missing alpha is opaque.
OW_KERNEL ow_channels to_rgba(ow_channels run, int channels) {
  if (channels == 1) run.of[1] = run.of[2] = run.of[0];
  if (channels < 4) run.of[3] = OW_FLOATING ? (ow_px)splat(1) : ~(ow_px){0};
  return run;
}

// Stores `result`, an expression in `run`, for each run of the row.
#define CONVERT(result_channels, result)                  \
  do {                                                    \
    to.channels = result_channels;                        \
    OW_FOR_RUNS(at, to) {                                 \
      const ow_channels run = ow_load_channels(from, at); \
      ow_store_channels(to, at, result);                  \
    }                                                     \
  } while (0)

OW_KERNEL void convert_row(ow_pixels to, ow_pixels from, int code) {
  const bool has_hsv = SIZE != 2;
  if (code == CODE_RGB2GRAY) CONVERT(1, to_gray(run, false));
  else if (code == CODE_BGR2GRAY) CONVERT(1, to_gray(run, true));
  else if (code == CODE_RGB2YUV) CONVERT(3, rgb2yuv(run));
  else if (code == CODE_YUV2RGB) CONVERT(3, yuv2rgb(run));
  else if (has_hsv && code == CODE_RGB2HSV) CONVERT(3, rgb2hsv(run));
  else if (has_hsv && code == CODE_HSV2RGB) CONVERT(3, hsv2rgb(run));
  else if (code == CODE_RGB2RGBA) CONVERT(4, to_rgba(run, from.channels));
  else CONVERT(3, swapped(to_rgba(run, from.channels)));
}

OW_KERNEL void kernel(ow_band band, ow_image x, int code, ow_image out) {
  if (SIZE == 1 && code == CODE_NV122RGB) return nv12_to_rgb(band, x, out);
  if (SIZE == 1 && code == CODE_RGB2NV12) return rgb_to_nv12(band, x, out);
  ow_join_rows(&band, &x, SIZE, &out, SIZE);
  for (int64_t y = band.begin; y < band.end; y++)
    convert_row(ow_pixels_of(out, y, SIZE), ow_pixels_of(x, y, SIZE), code);
}
