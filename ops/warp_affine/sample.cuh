// One pixel of the result, with the CPU kernel's arithmetic.
#ifndef OPS_WARP_AFFINE_SAMPLE_CUH_
#define OPS_WARP_AFFINE_SAMPLE_CUH_

#include "mapping.h"
#include "opwright/image/border.h"
#include "opwright/image/words.cuh"

using real = float;
OW_KERNEL real multiply_add(real a, real b, real c) { return fmaf(a, b, c); }
OW_KERNEL real splat(float x) { return x; }
#include "filters.h"

// The low bits of a float just above this are an integer's. Adding it is several times as fast as
// a conversion, and rounds the same way.
constexpr float ROUNDING_BIAS = 0x1p23f;

// Element `k` of the words that a row of taps was read as.
template <class T, int BYTES>
OW_DEVICE float element_of(const ow::Words<T, BYTES> &words, int k) {
  const int at = k * sizeof(T);
  if (sizeof(T) == 4) return __uint_as_float(words[k]);
  const unsigned bytes = sizeof(T) == 1 ? 0x7650 + at % 4 : 0x7610 + at % 4 * 0x11;
  return __uint_as_float(__byte_perm(words[at / 4], __float_as_uint(ROUNDING_BIAS), bytes)) -
         ROUNDING_BIAS;
}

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

// A pixel has C channels: all of the image's, or one plane's.
template <class T, int C, int TAPS>
struct Sampler {
  // A row of taps is read as whole words, which may reach this many pixels beyond it.
  static constexpr int MARGIN = sizeof(T) < 4 ? (C + 2) / C : 0;

  ow::Images<const T> x;
  mapping map;
  ow_border border;
  ow::Pack<T, 4> constant;
  // How many rows, and columns from MARGIN on, may be the first of taps that are read as words.
  unsigned interior_rows = 0, interior_columns = 0;

  // That takes adjacent elements, and offsets of 32 bits.
  void plan() {
    const bool adjacent = x.pixel_step == C && (C == 1 || x.channel_step == 1);
    if (!adjacent || x.height * (llabs(x.row_step) + x.width * C) > INT32_MAX) return;
    interior_rows = ow_max_i64(x.height - TAPS + 1, 0);
    interior_columns = interior_rows ? ow_max_i64(x.width - TAPS + 1 - 2 * MARGIN, 0) : 0;
  }

  // It has no branch, so the loads of several pixels are in flight together. If it returns false,
  // what it wrote is from another place. `interior_columns` is not 0.
  OW_DEVICE bool try_interior(T *to, const T *image, float row, float column) const {
    const float at_x = position_of(map.x, row, column, TAPS);
    const float at_y = position_of(map.y, row, column, TAPS);
    const unsigned top = first_tap(at_y, TAPS), left = first_tap(at_x, TAPS) - MARGIN;
    const bool is_interior = top < interior_rows && left < interior_columns;
    const int step = x.row_step, first = (is_interior ? top * step + left * C : 0) + MARGIN * C;
    ow::Words<T, TAPS * C * sizeof(T)> rows[TAPS];
#pragma unroll
    for (int k = 0; k < TAPS; k++) rows[k].load(image + (first + k * step));
#pragma unroll
    for (int c = 0; c < C; c++) {
      to[c] = interpolate<T, TAPS>(at_x, at_y,
                                   [&](int i, int j) { return element_of(rows[i], j * C + c); });
    }
    return is_interior;
  }

  OW_DEVICE void with_border(T *to, const T *image, int plane, float row, float column) const {
    const float at_x = position_of(map.x, row, column, TAPS);
    const float at_y = position_of(map.y, row, column, TAPS);
    const int top = first_tap(at_y, TAPS), left = first_tap(at_x, TAPS);
    const int height = x.height, width = x.width;
    if (border == OW_BORDER_CONSTANT &&
        (misses(top, top + TAPS - 1, height) || misses(left, left + TAPS - 1, width))) {
#pragma unroll
      for (int c = 0; c < C; c++) to[c] = ow::pick(constant, plane + c);
      return;
    }
    int rows[TAPS], columns[TAPS];
#pragma unroll
    for (int k = 0; k < TAPS; k++) {
      rows[k] = ow_border_index(top + k, height, border);
      columns[k] = ow_border_index(left + k, width, border);
    }
#pragma unroll 1
    for (int c = 0; c < C; c++, image += x.channel_step) {
      to[c] = interpolate<T, TAPS>(at_x, at_y, [&](int i, int j) -> float {
        if (rows[i] < 0 || columns[j] < 0) return ow::pick(constant, plane + c);
        return __ldg(image + rows[i] * x.row_step + columns[j] * x.pixel_step);
      });
    }
  }
};

#endif
