// One pixel of the result, with the CPU kernel's arithmetic.
#ifndef OPS_WARP_AFFINE_SAMPLE_CUH_
#define OPS_WARP_AFFINE_SAMPLE_CUH_

#include "interpolate.cuh"
#include "mapping.h"
#include "opwright/image/words.cuh"

// Element `k` of the words that a row of taps was read as.
template <class T, int BYTES>
OW_DEVICE float element_of(const ow::Words<T, BYTES> &words, int k) {
  const int at = k * sizeof(T);
  if (sizeof(T) == 4) return __uint_as_float(words[k]);
  const unsigned bytes = sizeof(T) == 1 ? 0x7650 + at % 4 : 0x7610 + at % 4 * 0x11;
  return __uint_as_float(__byte_perm(words[at / 4], __float_as_uint(ROUNDING_BIAS), bytes)) -
         ROUNDING_BIAS;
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
    sample_with_border<T, TAPS>(to, 1, x, image, plane, C, border, constant, at_x, at_y);
  }
};

#endif
