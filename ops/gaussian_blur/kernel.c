// A separable convolution: a Gaussian is one pass along each axis. The image goes in vertical
// strips, so that the rows between the passes stay in the cache. Integers have fixed-point weights
// and are rounded once, after both passes, as in OpenCV.
//
//   weights.h        OpenCV's kernel for one axis
//   uint8_passes.h   uint8: horizontal, then vertical, two taps to a multiplication
//   wide_passes.h    uint16 and float32: vertical, then horizontal, with symmetric taps folded
#include "uint8_passes.h"
#include "wide_passes.h"

enum { IS_UINT8 = sizeof(ow_t) == 1 };

OW_KERNEL const void *prepare(ow_image x, ow_ints ksize, ow_floats sigma, ow_image out) {
  kernel_1d down, across;
  gaussian_kernel(&down, DOWN, x.height, ksize, sigma, sizeof(ow_t));
  gaussian_kernel(&across, ACROSS, x.width, ksize, sigma, sizeof(ow_t));
  if (!down.radius && !across.radius) return NULL;
  if (IS_UINT8) return plan_uint8(&down, &across);
  return plan_wide(&down, &across);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints ksize, ow_floats sigma, ow_image out) {
  if (!band.plan) return ow_copy_rows(band, x, out);
  const int64_t width = ow_strip_width(
      x, IS_UINT8 ? widest_uint8_strip(band.plan, x) : widest_wide_strip(band.plan, x));
  for (int64_t left = 0; left < x.width; left += width) {
    const int64_t right = ow_min_i64(left + width, x.width);
    if (IS_UINT8) blur_uint8_strip(band, x, left, right, out);
    else blur_wide_strip(band, x, left, right, out);
  }
}
