// Linear interpolation of floats. Part of linear.h.
#ifndef OPS_RESIZE_LERP_FLOAT_H_
#define OPS_RESIZE_LERP_FLOAT_H_

#include "opwright/image/resample/shuffles.h"

typedef float wide;
typedef OW_PX(float) wide_vector;
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

#define ONE 1.0f

// The difference of two floats could overflow.
#define LERP(a, b, weight) ((a) * (ONE - (weight)) + (b) * (weight))

OW_KERNEL wide weight_of(double fraction) { return fraction; }

// Floats are too wide for look-ups to pay. A quad holds one pixel, or four of a single channel.
// With 2 or 3 channels it reaches into the next pixel.
OW_KERNEL shuffle_plan plan_neighbours(const int32_t *indices, ow_image x, ow_image out) {
  const int64_t covered =
      count_below(indices, out.width, x.width - (x.channels == 2 || x.channels == 3 ? 2 : 1));
  return (shuffle_plan){indices, x.channels == 1 ? covered / 4 * 4 : covered};
}

OW_KERNEL quad even_lanes(quad a, quad b) { return (quad){a[0], a[2], b[0], b[2]}; }
OW_KERNEL quad odd_lanes(quad a, quad b) { return (quad){a[1], a[3], b[1], b[3]}; }

OW_KERNEL quad two_pairs(const float *first, const float *second) {
  double pairs[2];
  memcpy(&pairs[0], first, sizeof(double));
  memcpy(&pairs[1], second, sizeof(double));
  return (quad)(double __attribute__((vector_size(16)))){pairs[0], pairs[1]};
}

OW_KERNEL void stretch_vectors(wide *const *to, const float *const *from, int rows, shuffle_plan g,
                               const wide *weights, int channels) {
  if (channels == 1) {
    for (int64_t i = 0; i < g.covered; i += 4) {
      const int64_t at[] = {g.indices[i], g.indices[i + 1], g.indices[i + 2], g.indices[i + 3]};
      const quad weight = *(const quad *)(weights + i);
      OW_UNROLLED(n, rows) {
        const quad p = two_pairs(from[n] + at[0], from[n] + at[1]),
                   q = two_pairs(from[n] + at[2], from[n] + at[3]);
        *(quad *)(to[n] + i) = LERP(even_lanes(p, q), odd_lanes(p, q), weight);
      }
    }
    return;
  }
#pragma GCC unroll 2
  for (int64_t i = 0; i < g.covered; i++) {
    const int64_t left = (int64_t)g.indices[i] * channels;
    const quad weight = *(const quad *)(weights + i * channels);
    OW_UNROLLED(n, rows) {
      const quad a = *(const quad *)(from[n] + left),
                 b = *(const quad *)(from[n] + left + channels);
      *(quad *)(to[n] + i * channels) = LERP(a, b, weight);
    }
  }
}

// A vector of the result, from two stretched rows.
OW_KERNEL ow_px mix(const wide *a, const wide *b, wide weight) {
  return (ow_px)LERP((wide_vector)ow_px_load(a), (wide_vector)ow_px_load(b), weight);
}

#endif
