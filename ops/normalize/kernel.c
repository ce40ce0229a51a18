// A row is taken as plain elements, in blocks of three vectors: whether there are 1, 3 or 4
// channels, every block has them in the same lanes.
#include "opwright/kernel.h"

#include "opwright/image/channels.h"

enum { VECTORS = 3, BLOCK = VECTORS * OW_LANES_F32 };

typedef union {
  ow_vf32 vector[VECTORS];
  float lane[BLOCK];
} block;

OW_KERNEL block for_each_lane(ow_floats values, ow_image x) {
  block spread;
  for (int k = 0; k < BLOCK; k++) {
    spread.lane[k] = k < x.channels ? (float)ow_for_channel(values, x.first_channel + k)
                                    : spread.lane[k - x.channels];
  }
  return spread;
}

OW_KERNEL ow_vf32 load_as_floats(const ow_t *p) {
  if (OW_FLOATING) return ow_load_f32((const float *)p, OW_LANES_F32);
  ow_vi32 wide;
#pragma GCC unroll 16
  for (int k = 0; k < OW_LANES_F32; k++) wide[k] = p[k];
  return __builtin_convertvector(wide, ow_vf32);
}

OW_KERNEL void normalize_row(float *to, const ow_t *from, int64_t count, block mean, block std) {
  if (count < BLOCK) {
    for (int k = 0; k < count; k++) to[k] = ((float)from[k] - mean.lane[k]) / std.lane[k];
    return;
  }
  for (int64_t next = 0; next < count; next += BLOCK) {
    const int64_t at = ow_min_i64(next, count - BLOCK);  // the last block overlaps the one before
#pragma GCC unroll 3
    for (int k = 0; k < VECTORS; k++) {
      const ow_vf32 x = load_as_floats(from + at + k * OW_LANES_F32);
      ow_store_f32(to + at + k * OW_LANES_F32, OW_LANES_F32, (x - mean.vector[k]) / std.vector[k]);
    }
  }
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_floats mean, ow_floats std, ow_image out) {
  const block means = for_each_lane(mean, x), stds = for_each_lane(std, x);
  ow_join_rows(&band, &x, sizeof(ow_t), &out, sizeof(float));
  for (int64_t y = band.begin; y < band.end; y++)
    normalize_row(ow_image_row(out, y), ow_image_row(x, y), x.width * x.channels, means, stds);
}
