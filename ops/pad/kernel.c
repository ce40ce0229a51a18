#include "opwright/image/constant.h"
#include "opwright/image/stream.h"
#include "opwright/image/window.h"
#include "sides.h"

// The left, middle and right of this many bytes of rows are written in turn, within the cache.
enum { STRIP_BYTES = 32 * 1024 };

// The contract lists the borders in the order of ow_border.
OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints padding, int border, ow_floats value,
                      ow_image out) {
  ow_t constant[4];
  for (int c = 0; c < x.channels; c++) {
    constant[c] = ow_constant_of(value, x.first_channel + c, sizeof(ow_t));
  }
  const int64_t bytes = ow_row_bytes(out), strip = ow_ceil_div(STRIP_BYTES, bytes);
  const bool streams = ow_is_streamed(out);
  const ow_corner staged = {streams ? ow_scratch(char, strip *bytes) : NULL, bytes};
  for (int64_t y = band.begin; y < band.end; y += strip) {
    const ow_corner to = ow_corner_at(out, y, 0, 1);
    const int height = ow_min_i64(strip, band.end - y);
    ow_copy_window(streams ? staged : to, height, out.width, x, y - top_of(padding),
                   -left_of(padding), border, constant);
    if (streams) ow_stream_rectangle(to, staged, height, bytes);
  }
  if (streams) ow_finish_streaming();
}
