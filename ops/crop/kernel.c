#include "opwright/image/moves.h"

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t top, int64_t left, ow_ints size,
                      ow_image out) {
  const ow_corner to = ow_corner_at(out, band.begin, 0, 1);
  const ow_corner from = ow_corner_at(x, top + band.begin, left, 1);
  ow_copy_rectangle(to, from, band.end - band.begin, ow_row_bytes(out));
}
