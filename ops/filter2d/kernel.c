// A direct correlation, whose cost follows the number of weights that are not zero.
//
//   window.h      the kernel's size and anchor
//   taps.h        its weights as a list, and whether 16-bit integers can sum them
//   correlate.h   the sums, which laplacian shares
//   few_taps.h    the same sums for small kernels in float32, read in place
#include "opwright/kernel.h"

#include "correlate.h"

OW_KERNEL const void *prepare(ow_image x, ow_floats weights, ow_ints ksize, ow_ints anchor,
                              double delta, int border, ow_image out) {
  return plan_filter(window_of(ksize.items, anchor.items, delta, border), weights.items);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_floats weights, ow_ints ksize, ow_ints anchor,
                      double delta, int border, ow_image out) {
  correlate(band.plan, band, x, out);
}
