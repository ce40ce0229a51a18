// The mean of a box, by sums that slide down and across it.
//
//   means.h      the sums, which adaptive_threshold shares
//   rounding.h   OpenCV's division
#include "opwright/kernel.h"

#include "means.h"

OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints ksize, int border, ow_image out) {
  box window = open_box(band, x, ksize.items[0], ksize.items[1], border);
  for (int64_t y = band.begin; y < band.end; y++) next_means(ow_image_row(out, y), &window);
}
