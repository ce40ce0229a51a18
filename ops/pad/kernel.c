#include "opwright/image/constant.h"
#include "opwright/image/window.h"
#include "opwright/image/writing.h"
#include "sides.h"

// The contract lists the borders in the order of ow_border.
OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints padding, int border, ow_floats value,
                      ow_image out) {
  ow_t constant[4];
  for (int c = 0; c < x.channels; c++) {
    const int channel = x.first_channel + c;
    constant[c] = OW_DTYPE == ow_int32 ? ow_int32_constant_of(value, channel)
                                       : ow_constant_of(value, channel, sizeof(ow_t));
  }
  for (ow_strip s = ow_first_strip(out, band); s.height; ow_next_strip(&s)) {
    ow_copy_window(s.to, s.height, out.width, x, s.top - top_of(padding), -left_of(padding), border,
                   constant);
  }
}
