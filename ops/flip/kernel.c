#include "opwright/image/stream.h"

OW_KERNEL void kernel(ow_band band, ow_image x, int direction, ow_image out) {
  ow_corner from = direction == DIRECTION_HORIZONTAL
                       ? ow_corner_at(x, band.begin, 0, 1)
                       : ow_corner_at(x, x.height - 1 - band.begin, 0, -1);
  const int64_t bytes = ow_row_bytes(x), size = ow_pixel_bytes(x);
  if (direction == DIRECTION_VERTICAL) {
    ow_copy_to_band(out, band, from);
  } else if (!ow_is_streamed(out)) {
    const ow_corner to = ow_corner_at(out, band.begin, 0, 1);
    ow_mirror_rectangle(to, from, band.end - band.begin, bytes, size);
  } else {
    const ow_corner row = {.data = ow_scratch(char, bytes)};
    for (int64_t y = band.begin; y < band.end; y++, from.data += from.pitch) {
      ow_mirror_rectangle(row, from, 1, bytes, size);
      ow_stream_rectangle((ow_corner){.data = ow_image_row(out, y)}, row, 1, bytes);
    }
    ow_finish_streaming();
  }
}
