// The formulas on CUDA, where a thread takes the pixels of its run one by one.
#ifndef OPS_CVT_COLOR_LANES_CUH_
#define OPS_CVT_COLOR_LANES_CUH_

#include "opwright/image/channels.cuh"

using real = float;
using integer = int;

OW_KERNEL real splat(float x) { return x; }
OW_KERNEL real multiply_add(real a, real b, real c) { return fmaf(a, b, c); }
OW_KERNEL real greater(real a, real b) { return a > b ? a : b; }
OW_KERNEL real lesser(real a, real b) { return a < b ? a : b; }
OW_KERNEL real to_real(integer x) { return real(x); }
OW_KERNEL integer truncated(real x) { return integer(x); }
OW_KERNEL real rough_quotient(float a, real b) { return __fdividef(a, b); }

#include "hsv.h"

template <class T, int C>
using Run = ow::Run<T, C, ow::pack_size<T>>;

template <class T>
constexpr int LARGEST = (1 << 8 * sizeof(T)) - 1;

template <class T, int C>
OW_DEVICE auto pixel_of(const Run<T, C> &run, int k) {
  if constexpr (sizeof(T) == 4) return real_pixel_of(run.of[0][k], run.of[1][k], run.of[2][k]);
  else return int_pixel_of(run.of[0][k], run.of[1][k], run.of[2][k]);
}

template <class T>
OW_DEVICE int_pixel saturated(int_pixel p) {
  const auto clamp = [](integer x) { return min(max(x, 0), LARGEST<T>); };
  return int_pixel_of(clamp(p.of[0]), clamp(p.of[1]), clamp(p.of[2]));
}

// Sets each pixel of `run` to pixel(k), which must be in range. Packing a word's worth at a time
// keeps few of them in registers.
template <class T, class PixelAt>
OW_DEVICE void set_pixels(Run<T, 3> &run, PixelAt pixel) {
  constexpr int FEW = 4 / sizeof(T);
#pragma unroll
  for (int w = 0; w < Run<T, 3>::Plane::WORDS; w++) {
    const auto few =
        ow::make_pack<decltype(pixel(0)), FEW>([&](int k) { return pixel(w * FEW + k); });
#pragma unroll
    for (int c = 0; c < 3; c++)
      run.of[c].words[w] =
          ow::Packed<T, FEW>::of([&](int k) { return few.lane[k].of[c]; }).words[0];
  }
}

// Any image as four channels: grey stands for three equal ones, and a missing alpha is opaque.
template <class T>
OW_DEVICE Run<T, 4> load_rgba(const ow::Images<const T> &x, ow::Span span) {
  constexpr int N = ow::pack_size<T>;
  if (x.channels == 4) return ow::load_run<4, N>(x, span);
  const auto alpha = ow::Packed<T, N>::of([](int) { return sizeof(T) == 4 ? 1 : -1; });
  if (x.channels == 3) {
    const auto rgb = ow::load_run<3, N>(x, span);
    return {rgb.of[0], rgb.of[1], rgb.of[2], alpha};
  }
  const auto gray = ow::load_run<1, N>(x, span).of[0];
  return {gray, gray, gray, alpha};
}

#endif
