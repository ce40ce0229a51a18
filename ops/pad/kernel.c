// A padded image is a window of the source that reaches beyond its edges. It falls into rectangles:
// the image itself, and for the border fills, mirror images or further copies.
#include "opwright/image/window.h"
#include "opwright/image/writing.h"
#include "sides.h"

#define OW_IS_LIGHT

// The contract lists the borders in the order of ow_border.
OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints padding, int border, ow_floats value,
                      ow_image out) {
  ow_t constant[4];
  ow_constant_pixel(constant, value, x);
  for (ow_strip s = ow_first_strip(out, band); s.height; ow_next_strip(&s)) {
    ow_copy_window(s.to, s.height, out.width, x, s.top - top_of(padding), -left_of(padding), border,
                   constant);
  }
}
