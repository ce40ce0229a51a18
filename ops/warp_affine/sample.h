// Some rows of a tile, where every tap may be read without a check.
#ifndef OPS_WARP_AFFINE_SAMPLE_H_
#define OPS_WARP_AFFINE_SAMPLE_H_

#include "locate.h"

// A sampler reads this many pixels beyond a row of taps, at most.
enum { OVERREAD = 2 };

// A pixel of three channels moves as if it had four, unless it is a vector's last.
OW_KERNEL void nearest(char *to, const char *from, const int32_t *offsets, int channels) {
  OW_UNROLLED(k, LANES) {
    const int moved = channels == 3 && k + 1 < LANES ? 4 : channels;
    memcpy(to + k * channels * SIZE, from + offsets[k], moved * SIZE);
  }
}

OW_KERNEL void bilinear(real *result, ow_corner from, const int32_t *offsets, real across,
                        real down, int channels) {
  OW_UNROLLED(row, 2) {
    ow_px words[8];
    ow_gather(words, from.data + row * from.pitch, offsets, 2 * channels * SIZE);
    OW_UNROLLED(c, channels) {
      const real between = mix(element_of(words, c), element_of(words, channels + c), across);
      result[c] = row ? mix(result[c], between, down) : between;
    }
  }
}

OW_KERNEL void bicubic(real *result, ow_corner from, const int32_t *offsets, real across, real down,
                       int channels) {
  real for_columns[4], for_rows[4];
  cubic_weights(for_columns, across);
  cubic_weights(for_rows, down);
#pragma GCC unroll 1
  for (int row = 0; row < 4; row++) {
    ow_px words[16];
    ow_gather(words, from.data + row * from.pitch, offsets, 4 * channels * SIZE);
    OW_UNROLLED(c, channels) {
      const real sum =
          weighted_sum(for_columns, element_of(words, c), element_of(words, channels + c),
                       element_of(words, 2 * channels + c), element_of(words, 3 * channels + c));
      result[c] = multiply_add(sum, for_rows[row], result[c]);
    }
  }
  if (OW_FLOATING) return;
  OW_UNROLLED(c, channels) result[c] = ow_px_clamp(result[c], 0, LARGEST);
}

// It also fetches the next tile's pixels, whose pattern the processor would not foresee.
OW_KERNEL void sample(ow_corner to, ow_corner from, const strip *s, int taps, int channels) {
  const int height = s->height, vectors = s->vectors, size = channels * SIZE;
  const char *const next = from.data + s->ahead;
  for (int64_t y = 0, v = 0; y < height; y++) {
    char *pixels = to.data + y * to.pitch;
    OW_UNROLLED(k, size) __builtin_prefetch(pixels + TILE_WIDTH * (size + k));
    for (const int64_t end = v + vectors; v < end; v++, pixels += LANES * size) {
      const int32_t *offsets = s->offsets + v * LANES;
      __builtin_prefetch(next + offsets[y % LANES]);
      real result[4] = {0};
      if (taps == 1) nearest(pixels, from.data, offsets, channels);
      if (taps == 2) bilinear(result, from, offsets, s->across[v], s->down[v], channels);
      if (taps == 4) bicubic(result, from, offsets, s->across[v], s->down[v], channels);
      if (taps > 1) store_pixels(pixels, result, channels);
    }
  }
}

typedef void sampler(ow_corner to, ow_corner from, const strip *s);

#define SAMPLER(taps, channels)                                                          \
  static void sample_##taps##_##channels(ow_corner to, ow_corner from, const strip *s) { \
    sample(to, from, s, taps, channels);                                                 \
  }
#define SAMPLERS(taps)                        \
  SAMPLER(taps, 1)                            \
  SAMPLER(taps, 3)                            \
  SAMPLER(taps, 4)                            \
  static sampler *const samplers_##taps[] = { \
      [1] = sample_##taps##_1, [3] = sample_##taps##_3, [4] = sample_##taps##_4};
SAMPLERS(1)
SAMPLERS(2)
SAMPLERS(4)

OW_KERNEL sampler *sampler_for(int taps, int channels) {
  return (taps == 1 ? samplers_1 : taps == 2 ? samplers_2 : samplers_4)[channels];
}

#endif
