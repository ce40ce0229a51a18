// The pixels stay the same. Only the way that they lie may differ between `x` and `out`.
#include "opwright/kernel.h"

#include "opwright/image/channels.h"

OW_KERNEL void transpose_row(ow_pixels to, ow_pixels from, int channels, bool to_planar) {
  to.channels = from.channels = channels;
  to.planar = to_planar, from.planar = !to_planar;
  OW_FOR_RUNS(at, to) ow_store_channels(to, at, ow_load_channels(from, at));
}

OW_KERNEL void copy_row(ow_pixels to, ow_pixels from) {
  const int planes = to.planar ? to.channels : 1;
  for (int c = 0; c < planes; c++) {
    memcpy(to.data + c * to.plane_pitch, from.data + c * from.plane_pitch,
           to.width * to.channels / planes * sizeof(ow_t));
  }
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_image out) {
  ow_join_rows(&band, &x, sizeof(ow_t), &out, sizeof(ow_t));
  for (int64_t y = band.begin; y < band.end; y++) {
    const ow_pixels from = ow_pixels_of(x, y, sizeof(ow_t)),
                    to = ow_pixels_of(out, y, sizeof(ow_t));
    if (x.planar == out.planar) copy_row(to, from);
    else if (x.planar && x.channels == 3) transpose_row(to, from, 3, false);
    else if (x.planar) transpose_row(to, from, 4, false);
    else if (x.channels == 3) transpose_row(to, from, 3, true);
    else transpose_row(to, from, 4, true);
  }
}
