// Fills the part of the rectangle that lies in the band. The driver has copied the rest.
#include "opwright/image/window.h"

#define OW_IS_LIGHT

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t top, int64_t left, ow_ints size,
                      ow_floats value) {
  const int64_t y = ow_max_i64(top, band.begin), column = ow_max_i64(left, 0);
  const int64_t height = ow_min_i64(top + size.items[0], band.end) - y;
  const int64_t width = ow_min_i64(left + size.items[1], x.width) - column;
  if (height <= 0 || width <= 0) return;
  ow_t pixel[OW_SEGMENT_BYTES / sizeof(ow_t)];
  ow_constant_pixel(pixel, value, x);
  ow_fill_rectangle(ow_corner_at(x, y, column, 1), (ow_corner){(char *)pixel, 0}, height,
                    width * ow_pixel_bytes(x), ow_pixel_bytes(x));
}
