// x * scale + offset on the CPU, rounded once to float32 and then stored as another dtype. The
// kernel defines `result_t` first.
#ifndef OPS_POINTWISE_CONVERT_H_
#define OPS_POINTWISE_CONVERT_H_

#include "lanes.h"

static void convert_piece(const piece *p, const void *context) {
  const float *terms = context;
  const real scale = splat(terms[0]), offset = splat(terms[1]);
  for (int c = 0; c < p->outputs; c++) {
    const piece plane = channel_of(p, c);
    MAP_PIXELS(&plane, 1, 1, sizeof(result_t), x,
               (result_pixel){{as_result(ow_fma(x.of[0], scale, offset), sizeof(result_t))}});
  }
}

OW_KERNEL void convert(ow_band band, ow_image x, float scale, float offset, ow_image out) {
  ignore_channels(&x, &out);
  map_planes(band, x, sizeof(ow_t), out, sizeof(result_t), convert_piece, (float[]){scale, offset});
}

#endif
