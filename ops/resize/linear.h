// Bilinear interpolation between four pixels: rows are stretched to the new width, then mixed.
#ifndef OPS_RESIZE_LINEAR_H_
#define OPS_RESIZE_LINEAR_H_

#include "positions.h"

// The arithmetic: `wide`, the element of a stretched row, and the vector code.
#if OW_FLOATING
#include "lerp_float.h"
#else
#include "lerp_fixed.h"
#endif

typedef struct {
  shuffle_plan left;  // the left neighbours
  wide *weights;      // of the right neighbour, for each element of a row
} linear_plan;

// A row of `out` in wide elements, with room for the vectors that run past its end.
OW_KERNEL wide *wide_row(ow_image out) {
  const int64_t bytes = out.width * out.channels * sizeof(wide) + 2 * OW_PX_BYTES;
  return memset(ow_scratch(char, bytes), 0, bytes);
}

OW_KERNEL const linear_plan *plan_linear(ow_image x, ow_image out) {
  linear_plan *plan = ow_scratch(linear_plan, 1);
  int32_t *indices = ow_scratch(int32_t, out.width);
  plan->weights = wide_row(out);
  for (int i = 0; i < out.width; i++) {
    const double position = linear_position(linear_step(x.width, out.width), i, OW_FLOATING);
    indices[i] = (int32_t)position;
    const wide weight = position > 0 ? weight_of(position - indices[i]) : 0;
    for (int c = 0; c < out.channels; c++) plan->weights[i * out.channels + c] = weight;
  }
  plan->left = plan_neighbours(indices, x, out);
  return plan;
}

// Resizes `count` rows of `x`, from its first on, to the width of `out`.
OW_KERNEL void lerp_horizontally(wide *const *rows, int count, const linear_plan *plan, ow_image x,
                                 ow_image out) {
  const shuffle_plan g = plan->left;
  const wide *weights = plan->weights;
  const ow_t *const from[] = {ow_image_row(x, 0), ow_image_row(x, count - 1)};
  if (OW_FLOATING && x.channels == 3) stretch_vectors(rows, from, count, g, weights, 3);
  else if (OW_FLOATING && x.channels == 4) stretch_vectors(rows, from, count, g, weights, 4);
  else stretch_vectors(rows, from, count, g, weights, x.channels);
  for (int n = 0; n < count; n++) {
    for (int64_t i = g.covered; i < out.width; i++) {
      const ow_t *a = from[n] + g.indices[i] * x.channels, *b = a + x.channels;
      const bool is_last = g.indices[i] == x.width - 1;
      for (int c = 0; c < x.channels; c++) {
        const int64_t at = i * x.channels + c;
        rows[n][at] = is_last ? a[c] * ONE : LERP(a[c], b[c], weights[at]);
      }
    }
  }
}

// The last vector may overlap the one before it.
OW_KERNEL void lerp_vertically(ow_t *to, int64_t count, const wide *a, const wide *b, wide weight) {
  const int64_t lanes = OW_PX_BYTES / sizeof(ow_t), last = count - lanes;
#pragma GCC unroll 2
  for (int64_t at = 0; at < last; at += lanes) {
    __builtin_prefetch((char *)(to + at) + 2048);  // or large results wait on their stores
    ow_px_store(to + at, mix(a + at, b + at, weight));
  }
  const int64_t at = ow_max_i64(last, 0);
  const ow_px rest = mix(a + at, b + at, weight);
  if (last >= 0) ow_px_store(to + at, rest);
  else memcpy(to, &rest, count * sizeof(ow_t));
}

#endif
