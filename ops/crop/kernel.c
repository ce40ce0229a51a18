// A crop copies a rectangle row by row. A large one is written with non-temporal stores.
#include "opwright/image/writing.h"

#define OW_IS_LIGHT

// The driver counts all of the source when it judges whether a call is too large for the caches.
// That holds for a crop which keeps most of it, or is large itself.
OW_KERNEL bool may_stream(ow_image x, ow_image out) {
  const int64_t kept = out.height * ow_row_bytes(out);
  return kept * 3 > x.height * ow_row_bytes(x) * 2 || kept > 16 << 20;
}

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t top, int64_t left, ow_ints size,
                      ow_image out) {
  const ow_corner to = ow_corner_at(out, band.begin, 0, 1);
  const ow_corner from = ow_corner_at(x, top + band.begin, left, 1);
  if (may_stream(x, out)) ow_copy_to_band(out, band, from);
  else ow_copy_rectangle(to, from, band.end - band.begin, ow_row_bytes(out));
}
