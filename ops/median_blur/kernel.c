#include "opwright/kernel.h"

// The kernel's own headers build on kernel.h.
#include "histograms.h"
#include "windows.h"

// Up to this size, counting a vector of windows is quicker than keeping histograms.
enum { LARGEST_COUNTED = 11 };

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t ksize, ow_image out) {
  if (ksize == 1) return ow_copy_rows(band, x, out);
  const bool large = sizeof(ow_t) == 1 && ksize > LARGEST_COUNTED;
  const int64_t width = ow_strip_width(x, large ? STRIP_PIXELS : STRIP_BYTES / ow_pixel_bytes(x));
  for (int64_t left = 0; left < x.width; left += width) {
    const int64_t right = ow_min_i64(left + width, x.width);
    if (large) median_of_histograms(band, x, ksize, left, right, out);
    else median_of_windows(band, x, ksize, left, right, out);
  }
}
