#include "opwright/image/moves.h"

OW_KERNEL void kernel(ow_band band, ow_image x, int direction, ow_image out) {
  const ow_corner to = ow_corner_at(out, band.begin, 0, 1);
  const ow_corner from = direction == DIRECTION_HORIZONTAL
                             ? ow_corner_at(x, band.begin, 0, 1)
                             : ow_corner_at(x, x.height - 1 - band.begin, 0, -1);
  const int64_t height = band.end - band.begin;
  if (direction == DIRECTION_VERTICAL) ow_copy_rectangle(to, from, height, ow_row_bytes(x));
  else ow_mirror_rectangle(to, from, height, ow_row_bytes(x), ow_pixel_bytes(x));
}
