// A vertical flip copies the rows in reverse order. A horizontal one reverses the pixels of each
// row by byte shuffles, a strip of rows at a time.
#include "opwright/image/writing.h"
#ifdef OW_TARGET_AVX512
#include "triples.h"
#endif

#define OW_IS_LIGHT

// The source of the result's rows from `y` on.
OW_KERNEL ow_corner source_of(ow_image x, int direction, int64_t y) {
  if (direction == DIRECTION_HORIZONTAL) return ow_corner_at(x, y, 0, 1);
  return ow_corner_at(x, x.height - 1 - y, 0, -1);
}

OW_KERNEL void mirror(ow_corner to, ow_corner from, int64_t height, int64_t bytes, int size) {
#ifdef OW_TARGET_AVX512
  if (size == 3 && bytes >= TURNED_BYTES) return mirror_triples(to, from, height, bytes);
#endif
  ow_mirror_rectangle(to, from, height, bytes, size);
}

OW_KERNEL void kernel(ow_band band, ow_image x, int direction, ow_image out) {
  if (direction == DIRECTION_VERTICAL) {
    ow_copy_to_band(out, band, source_of(x, direction, band.begin));
    return;
  }
  for (ow_strip s = ow_first_strip(out, band); s.height; ow_next_strip(&s)) {
    mirror(s.to, source_of(x, direction, s.top), s.height, s.bytes, ow_pixel_bytes(x));
  }
}
