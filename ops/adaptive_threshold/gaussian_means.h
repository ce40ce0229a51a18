// Gaussian means in float32, summed in the order of OpenCV's vector loops so that they round alike:
// across from left to right, then down from the centre outwards, two rows at each distance.
#ifndef OPS_ADAPTIVE_THRESHOLD_GAUSSIAN_MEANS_H_
#define OPS_ADAPTIVE_THRESHOLD_GAUSSIAN_MEANS_H_

#include "ops/stencil/bytes.h"
#include "ops/stencil/lines.h"
#include "rule.h"

// Enough sums at once to hide the latency of a multiply-add.
enum { VECTORS = 8, BLOCK = VECTORS * FLOATS };

OW_KERNEL ow_vf32 floats_at(const void *line, int64_t at) {
  return ow_load_f32((const float *)line + at, FLOATS);
}

// `length` is whole blocks.
static void sum_across(float *to, const float *line, int64_t length, int channels,
                       const gaussian *g) {
  for (int64_t at = 0; at < length; at += BLOCK) {
    ow_vf32 sums[VECTORS] = {0};
    for (int j = 0; j <= 2 * g->radius; j++) {
      const ow_vf32 weight = ow_splat_f32(g->at[abs(j - g->radius)]);
      OW_UNROLLED(v, VECTORS) {
        sums[v] = ow_fma_f32(floats_at(line, at + j * channels + v * FLOATS), weight, sums[v]);
      }
    }
    OW_UNROLLED(v, VECTORS) ow_store_f32(to + at + v * FLOATS, FLOATS, sums[v]);
  }
}

// lines[0] is the middle one.
static void sum_down(uint8_t *to, void *const *lines, int64_t length, const gaussian *g) {
  for (int64_t at = 0; at < length; at += BLOCK) {
    ow_vf32 sums[VECTORS];
    OW_UNROLLED(v, VECTORS) sums[v] = floats_at(lines[0], at + v * FLOATS) * g->at[0];
    for (int j = 1; j <= g->radius; j++) {
      OW_UNROLLED(v, VECTORS) {
        const int64_t first = at + v * FLOATS;
        const ow_vf32 both = floats_at(lines[-j], first) + floats_at(lines[j], first);
        sums[v] = ow_fma_f32(both, ow_splat_f32(g->at[j]), sums[v]);
      }
    }
    OW_UNROLLED(k, VECTORS / 4) store_vector(to + at + k * BYTES, narrow_floats(sums + 4 * k));
  }
}

#endif
