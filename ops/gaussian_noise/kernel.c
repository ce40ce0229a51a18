// Channel c of a pixel takes draw c at the pixel's row-major index, or draw 0 if the channels share
// their noise. So the layout does not change it.
//
//   quantile.h   from those bits to a normal number; for both devices
#include "ops/pointwise/lanes.h"
#include "opwright/random.h"
#include "quantile.h"

enum { SIZE = sizeof(ow_t) };

typedef struct {
  uint64_t seed;
  float sigma, mean;
  bool per_channel;
} settings;

// The rounds of the vectors are independent, and the processor overlaps them.
OW_KERNEL void draw_group(real noise[GROUP], ow_random at, settings s) {
  integer top[GROUP];
  OW_UNROLLED(k, GROUP) {
    const ow_random own = ow_skip(at, k * LANES);
    const ow_vu32 bits = __builtin_expect(at.index % 4, 0)
                             ? ow_philox_across_blocks(own.seed, own.index, own.draw)
                             : ow_philox_blocks(own);
    top[k] = (integer)(bits >> 8);
  }
  OW_UNROLLED(k, GROUP) noise[k] = ow_fma(normal_quantile(top[k]), splat(s.sigma), splat(s.mean));
}

static void add_noise(const piece *p, const void *context) {
  const settings s = *(const settings *)context;
  for (int64_t at = 0; at < p->count; at += GROUP * LANES) {
    real noise[GROUP] = {0};
    for (int c = 0; c < p->outputs; c++) {
      if (c == 0 || s.per_channel) draw_group(noise, (ow_random){s.seed, p->first + at, c}, s);
      integer sums[GROUP];
      OW_UNROLLED(k, GROUP) {
        sums[k] = as_result(load_reals(p->from[c], at + k * LANES) + noise[k], SIZE);
      }
      store_group(p->to[c], at, SIZE, sums);
    }
  }
}

OW_KERNEL void kernel(ow_band band, ow_image x, const int64_t *seed, double sigma, double mean,
                      bool per_channel, ow_image out) {
  map_planes(band, x, SIZE, out, SIZE, add_noise, &(settings){*seed, sigma, mean, per_channel});
}
