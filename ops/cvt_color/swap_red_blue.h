// RGB to BGR in an interleaved row, without taking the channels apart. No element moves further
// than two places, so a segment's bytes are all in one load that far behind it, or in one ahead.
#ifndef OPS_CVT_COLOR_SWAP_RED_BLUE_H_
#define OPS_CVT_COLOR_SWAP_RED_BLUE_H_

#include "lanes.h"

// The run at pixel `x`. There must be a pixel on each side of it.
OW_KERNEL void swap_inner_run(ow_pixels to, ow_pixels from, int64_t x) {
  const uint8_t size = sizeof(ow_t), reach = 2 * size;
  OW_UNROLLED(k, 3) {
    const int64_t at = 3 * size * x + k * OW_PX_BYTES;
    const ow_px bytes = ow_px_byte_numbers() + (uint8_t)(k * OW_PX_BYTES);
    const ow_px source = bytes % OW_SEGMENT_BYTES + (2 - bytes / size % 3) * reach;
    const ow_px is_ahead = (ow_px)(source >= OW_SEGMENT_BYTES), none = (ow_px){0} + OW_PX_ZERO;
    const ow_px behind =
        ow_px_lookup(ow_px_load(from.data + at - reach), ow_select(is_ahead, none, source));
    const ow_px ahead = ow_px_lookup(ow_px_load(from.data + at + reach),
                                     ow_select(is_ahead, source - reach - reach, none));
    ow_px_store(to.data + at, behind | ahead);
  }
}

OW_KERNEL ow_channels swapped(ow_channels run) {
  return (ow_channels){{run.of[2], run.of[1], run.of[0]}};
}

OW_KERNEL void swap_row(ow_pixels to, ow_pixels from) {
  const int64_t last = to.width - ow_run_length(to);
  ow_store_whole_run(to, 0, swapped(ow_load_whole_run(from, 0)));
  for (int64_t x = ow_aligned_run(to); x < last; x += ow_run_length(to))
    swap_inner_run(to, from, x);
  ow_store_whole_run(to, last, swapped(ow_load_whole_run(from, last)));
}

#endif
