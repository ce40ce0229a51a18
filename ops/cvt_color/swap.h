// RGB to BGR in an interleaved row, without taking the channels apart. The first channel comes from
// two elements on, and the last from two elements back, so three loads and two blends make a
// vector.
#ifndef OPS_CVT_COLOR_SWAP_H_
#define OPS_CVT_COLOR_SWAP_H_

#include "lanes.h"

// The run at pixel `x`. There must be a pixel on each side of it.
OW_KERNEL void swap_inner_run(ow_pixels to, ow_pixels from, int64_t x) {
  const uint8_t size = sizeof(ow_t);
#pragma GCC unroll 3
  for (int k = 0; k < 3; k++) {
    const int64_t at = 3 * size * x + k * OW_PX_BYTES;
    const ow_px channel = (ow_px_byte_numbers() + (uint8_t)(k * OW_PX_BYTES)) / size % 3;
    const ow_px ahead = ow_px_load(from.data + at + 2 * size), same = ow_px_load(from.data + at),
                behind = ow_px_load(from.data + at - 2 * size);
    ow_px_store(to.data + at, ow_px_choose(ahead, same, behind, channel));
  }
}

#endif
