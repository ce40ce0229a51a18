#include "opwright/kernel.h"

// The kernel's own headers build on kernel.h.
#include "histograms.h"
#include "windows.h"

// Up to this size, counting a vector of windows is quicker than keeping histograms.
enum { LARGEST_COUNTED = 11 };

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t ksize, ow_image out) {
  if (ksize == 1) ow_copy_rows(band, x, out);
  else if (sizeof(ow_t) == 1 && ksize > LARGEST_COUNTED) median_of_histograms(band, x, ksize, out);
  else median_of_windows(band, x, ksize, out);
}
