// What the CPU kernels that measure an image share: a band's rows, and the channels of their lanes.
#ifndef OPS_HISTOGRAM_BANDS_H_
#define OPS_HISTOGRAM_BANDS_H_

#include "opwright/image/channels.h"
#include "opwright/kernel.h"

// With 1 to 4 channels, every block of three vectors has them in the same lanes.
enum { VECTORS = 3, PERIOD = VECTORS * OW_LANES };

// The channel of each lane in vector `k` of a block.
OW_KERNEL ow_mask channel_of_lanes(int k, int channels) {
  const ow_mask lanes = ow_lane_numbers();
  if (channels == 3) return (lanes + (int8_t)(k * OW_LANES % 3)) % 3;
  return lanes & (int8_t)(channels - 1);
}

// Where a row's second block starts: at a pixel with an aligned address, if the first block has
// one.
OW_KERNEL int second_block(const ow_t *row, int channels) {
  int at = OW_LANES - (uintptr_t)row % OW_VECTOR_BYTES / sizeof *row;
  if (channels != 3) return at & (channels - 1) ? PERIOD : at + PERIOD - OW_LANES;
  while (at % 3) at += OW_LANES;
  return at;
}

// Visits the first element of each block of a row that has at least one. Blocks may overlap.
#define FOR_BLOCKS(at, row, length, channels)                                                      \
  for (int64_t at = 0, next_ = second_block(row, channels), last_ = (length) - PERIOD, done_ = -1; \
       done_ < last_; done_ = at, at = ow_min_i64(next_, last_), next_ += PERIOD)

// The band as an image of its own, which is one long row if the rows adjoin.
OW_KERNEL ow_image rows_of(ow_band band, ow_image x) {
  x.data = ow_image_row(x, band.begin), x.height = band.end - band.begin;
  if (ow_rows_adjoin(x, sizeof(ow_t))) x.width *= x.height, x.height = 1;
  return x;
}

#endif
