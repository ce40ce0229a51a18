#include "opwright/image/stream.h"

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t top, int64_t left, ow_ints size,
                      ow_image out) {
  ow_copy_to_band(out, band, ow_corner_at(x, top + band.begin, left, 1));
}
