#include "opwright/image/stream.h"

OW_KERNEL void kernel(ow_band band, ow_image x, int direction, ow_image out) {
  const ow_corner from = direction == DIRECTION_HORIZONTAL
                             ? ow_corner_at(x, band.begin, 0, 1)
                             : ow_corner_at(x, x.height - 1 - band.begin, 0, -1);
  if (direction == DIRECTION_VERTICAL) {
    ow_copy_to_band(out, band, from);
  } else {
    ow_mirror_rectangle(ow_corner_at(out, band.begin, 0, 1), from, band.end - band.begin,
                        ow_row_bytes(x), ow_pixel_bytes(x));
  }
}
