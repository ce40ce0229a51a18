// Pixels on CUDA, where a thread takes those of its run one by one. One pass serves every layout
// and channel count, so that a list is one launch.
#ifndef OPS_POINTWISE_LANES_CUH_
#define OPS_POINTWISE_LANES_CUH_

#include "opwright/image/channels.cuh"

using real = float;
using integer = int;

#define UNROLLED(c, count) _Pragma("unroll") for (int c = 0; c < (count); c++)

OW_KERNEL real splat(float x) { return x; }
OW_KERNEL real to_real(integer v) { return real(v); }
OW_KERNEL integer truncated(real v) { return integer(v); }
OW_KERNEL integer bits_of_real(real v) { return __float_as_int(v); }
OW_KERNEL real real_of_bits(integer v) { return __int_as_float(v); }
OW_KERNEL real greater(real a, real b) { return a > b ? a : b; }
OW_KERNEL real lesser(real a, real b) { return a < b ? a : b; }
OW_KERNEL real floored(real v) { return floorf(v); }
OW_KERNEL integer nearest(real v) { return __float2int_rn(greater(v, 0)); }

#include "pixel.h"

// Absent channels are zero.
template <int N, class T>
OW_DEVICE ow::Run<T, 4, N> load_channels(const ow::Images<const T> &x, ow::Span span) {
  if (x.channels == 4) return ow::load_run<4, N>(x, span);
  if (x.channels == 1) return {ow::load_run<1, N>(x, span).of[0]};
  const auto three = ow::load_run<3, N>(x, span);
  return {three.of[0], three.of[1], three.of[2]};
}

template <int N, class T>
OW_DEVICE void store_channels(const ow::Images<T> &out, ow::Span span,
                              const ow::Run<T, 4, N> &run) {
  if (out.channels == 4) ow::store_run(out, span, run);
  else if (out.channels == 1) ow::store_run(out, span, ow::Run<T, 1, N>{run.of[0]});
  else ow::store_run(out, span, ow::Run<T, 3, N>{run.of[0], run.of[1], run.of[2]});
}

// One channel of a result_pixel, as an element.
template <class T>
OW_DEVICE auto element_from(integer v) {
  if constexpr (sizeof(T) == 4) return real_of_bits(v);
  else return min(max(v, 0), (1 << 8 * sizeof(T)) - 1);
}

template <int N, class T, class U, class Formulas>
struct MapPixels {
  static constexpr int BLOCKS = 2;
  ow::Images<const T> x;
  ow::Images<U> out;
  Formulas formulas;

  OW_DEVICE void operator()(ow::Span span) const {
    constexpr int FEW = ow::per_word<U>;  // packing a word at a time keeps few pixels in registers
    const auto run = load_channels<N>(x, span);
    const auto formula = formulas.of_image(span.first.n);
    const int64_t first = span.first.y * x.width + span.first.x + ow::lane_in_warp() * N;
    ow::Run<U, 4, N> result;
#pragma unroll
    for (int at = 0; at < N; at += FEW) {
      result_pixel few[FEW];
#pragma unroll
      for (int k = 0; k < FEW; k++) {
        const auto channel = [&](int c) { return real(run.of[c][at + k]); };
        few[k] = formula(pixel{{channel(0), channel(1), channel(2), channel(3)}, first + at + k});
      }
#pragma unroll
      for (int c = 0; c < 4; c++) {
        const auto element = [&](int k) { return element_from<U>(few[k].of[c]); };
        result.of[c].words[at / FEW] = ow::Packed<U, FEW>::of(element).words[0];
      }
    }
    store_channels(out, span, result);
  }
};

// One pass that stores formula(pixel) for image n, whose formula is formulas.of_image(n).
template <class T, class U, class Formulas>
void map_pixels(ow::Passes &passes, ow::Images<const T> x, ow::Images<U> out, Formulas formulas) {
  constexpr int N = sizeof(T) == 4 || sizeof(U) == 4 ? 4 : 8;  // a thread's pixels
  ow::join_rows_of_each(x, out);
  ow::for_each_span<N>(passes, out.count, out.height, out.width,
                       MapPixels<N, T, U, Formulas>{x, out, formulas});
}

#endif
