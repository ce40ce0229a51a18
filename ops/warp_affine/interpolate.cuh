// The value at a position in the source, with the CPU kernel's arithmetic.
#ifndef OPS_WARP_AFFINE_INTERPOLATE_CUH_
#define OPS_WARP_AFFINE_INTERPOLATE_CUH_

#include "opwright/image/border.h"
#include "opwright/image/words.cuh"
#include "taps.h"

using real = float;
OW_KERNEL real multiply_add(real a, real b, real c) { return fmaf(a, b, c); }
OW_KERNEL real splat(float x) { return x; }
#include "filters.h"

// The low bits of a float just above this are an integer's. Adding it is several times as fast as
// a conversion, and rounds the same way.
constexpr float ROUNDING_BIAS = 0x1p23f;

// One channel, from `tap(row, column)`.
template <class T, int TAPS, class Tap>
OW_DEVICE T interpolate(float x, float y, Tap tap) {
  const float across = x - floorf(x), down = y - floorf(y);
  float result = 0;
  if constexpr (TAPS == 1) {
    result = tap(0, 0);
  } else if constexpr (TAPS == 2) {
    result = mix(mix(tap(0, 0), tap(0, 1), across), mix(tap(1, 0), tap(1, 1), across), down);
  } else {
    float for_columns[4], for_rows[4];
    cubic_weights(for_columns, across);
    cubic_weights(for_rows, down);
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const float sum = weighted_sum(for_columns, tap(k, 0), tap(k, 1), tap(k, 2), tap(k, 3));
      result = fmaf(sum, for_rows[k], result);
    }
    if constexpr (std::is_integral_v<T>) result = fminf(fmaxf(result, 0), T(~0u));
  }
  if constexpr (std::is_integral_v<T>) return __float_as_uint(result + ROUNDING_BIAS);
  else return result;
}

// Writes `channels` elements, `step` apart. `image` is the first element of the channel `plane` of
// one of the images `x`.
template <class T, int TAPS>
OW_DEVICE void sample_with_border(T *to, int64_t step, const ow::Images<const T> &x, const T *image,
                                  int plane, int channels, ow_border border,
                                  const ow::Pack<T, 4> &constant, float at_x, float at_y) {
  const int top = first_tap(at_y, TAPS), left = first_tap(at_x, TAPS);
  const int height = x.height, width = x.width;
  if (border == OW_BORDER_CONSTANT &&
      (misses(top, top + TAPS - 1, height) || misses(left, left + TAPS - 1, width))) {
#pragma unroll 1
    for (int c = 0; c < channels; c++) to[c * step] = ow::pick(constant, plane + c);
    return;
  }
  int rows[TAPS], columns[TAPS];
#pragma unroll
  for (int k = 0; k < TAPS; k++) {
    rows[k] = ow_border_index(top + k, height, border);
    columns[k] = ow_border_index(left + k, width, border);
  }
#pragma unroll 1
  for (int c = 0; c < channels; c++, image += x.channel_step) {
    to[c * step] = interpolate<T, TAPS>(at_x, at_y, [&](int i, int j) -> float {
      if (rows[i] < 0 || columns[j] < 0) return ow::pick(constant, plane + c);
      return __ldg(image + rows[i] * x.row_step + columns[j] * x.pixel_step);
    });
  }
}

#endif
