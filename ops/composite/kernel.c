// Runs of pixels are split into their channels, and the even and odd bytes are blended in 16 bits.
#include "opwright/kernel.h"

#include "blend.h"
#include "opwright/image/arithmetic.h"
#include "opwright/image/channels.h"

OW_KERNEL ow_px blend(ow_px_u16 a, ow_px_u16 b, ow_px_u16 m) {
  return (ow_px)(BLENDED(a & 255, b & 255, m & 255) >> 8 |
                 (BLENDED(a >> 8, b >> 8, m >> 8) & 0xff00));
}

OW_KERNEL void blend_row(ow_pixels front, ow_pixels back, ow_pixels mask, ow_pixels to,
                         int channels) {
  front.channels = back.channels = to.channels = channels, mask.channels = 1;
  OW_FOR_RUNS(at, to) {
    ow_channels a = ow_load_channels(front, at), b = ow_load_channels(back, at);
    const ow_px_u16 m = (ow_px_u16)ow_load_channels(mask, at).of[0];
    OW_UNROLLED(c, channels) a.of[c] = blend((ow_px_u16)a.of[c], (ow_px_u16)b.of[c], m);
    ow_store_channels(to, at, a);
  }
}

OW_KERNEL void kernel(ow_band band, ow_image foreground, ow_image background, ow_image mask,
                      ow_image out) {
  for (int64_t y = band.begin; y < band.end; y++) {
    const ow_pixels front = ow_pixels_in_row(foreground, y, 1),
                    back = ow_pixels_in_row(background, y, 1);
    const ow_pixels weights = ow_pixels_in_row(mask, y, 1), to = ow_pixels_in_row(out, y, 1);
    if (out.channels == 1) blend_row(front, back, weights, to, 1);
    else if (out.channels == 3) blend_row(front, back, weights, to, 3);
    else blend_row(front, back, weights, to, 4);
  }
}
