// A Gaussian is separable. Integers are rounded once, after both axes, as in OpenCV.
#include "opwright/kernel.h"

// The kernel's own headers build on kernel.h.
#include "bytes.h"
#include "wide.h"

OW_KERNEL const void *prepare(ow_image x, ow_ints ksize, ow_floats sigma, ow_image out) {
  bell down, across;
  weigh_axis(&down, DOWN, x.height, ksize, sigma, sizeof(ow_t));
  weigh_axis(&across, ACROSS, x.width, ksize, sigma, sizeof(ow_t));
  if (!down.radius && !across.radius) return NULL;
  if (sizeof(ow_t) == 1) return plan_bytes(&down, &across);
  return plan_wide(&down, &across);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints ksize, ow_floats sigma, ow_image out) {
  if (!band.plan) ow_copy_rows(band, x, out);
  else if (sizeof(ow_t) == 1) blur_bytes(band, x, out);
  else blur_wide(band, x, out);
}
