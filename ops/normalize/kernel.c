// (x - mean) / std. A row is taken as plain elements, in blocks of three vectors: whether there are
// 1, 3 or 4 channels, every block has them in the same lanes.
#include "opwright/image/channels.h"

enum { LANES = OW_PX_BYTES / sizeof(float), VECTORS = 3, BLOCK = VECTORS * LANES };

typedef union {
  ow_px_f32 vector[VECTORS];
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

OW_KERNEL ow_px_f32 load_as_floats(const ow_t *p) {
  if (OW_FLOATING) return (ow_px_f32)ow_px_load(p);
  ow_px_i32 wide;
  OW_UNROLLED(k, LANES) wide[k] = p[k];
  return __builtin_convertvector(wide, ow_px_f32);
}

OW_KERNEL void normalize_row(float *to, const ow_t *from, int64_t count, block mean, block std,
                             bool streams) {
  if (count < BLOCK) {
    for (int k = 0; k < count; k++) to[k] = ((float)from[k] - mean.lane[k]) / std.lane[k];
    return;
  }
  for (int64_t next = 0; next < count; next += BLOCK) {
    const int64_t at = ow_min_i64(next, count - BLOCK);  // the last block overlaps the one before
    const bool past_caches = streams && ow_can_stream_to(to + at);
    if (streams) ow_read_ahead(from + at, BLOCK * sizeof(ow_t));
    OW_UNROLLED(k, VECTORS) {
      const ow_px_f32 x = load_as_floats(from + at + k * LANES);
      ow_px_put(to + at + k * LANES, (ow_px)((x - mean.vector[k]) / std.vector[k]), past_caches);
    }
  }
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_floats mean, ow_floats std, ow_image out) {
  const block means = for_each_lane(mean, x), stds = for_each_lane(std, x);
  const bool streams = ow_band_streams();
  ow_join_rows(&band, &x, sizeof(ow_t), &out, sizeof(float));
  for (int64_t y = band.begin; y < band.end; y++)
    normalize_row(ow_image_row(out, y), ow_image_row(x, y), x.width * x.channels, means, stds,
                  streams);
}
