// A convolution as a product of pixels x terms and terms x outputs, which are never in memory.
#ifndef OPS_CONV2D_CONVOLVE_CUH_
#define OPS_CONV2D_CONVOLVE_CUH_

#include "tensor_convolve.cuh"

// One result's sum. The padding of a flipped layer stands for terms that do not exist.
template <class T>
OW_DEVICE float sum_terms(const Access<T> &at, int64_t group, int64_t output, Pixel p) {
  float total = 0;
#pragma unroll 1
  for (Term t = {}; t.input < at.l.inputs; t.input++) {
    float sum = 0;
#pragma unroll 1
    for (t.y = 0; t.y < at.l.axes[0].taps; t.y++) {
#pragma unroll 1
      for (t.x = 0; t.x < at.l.axes[1].taps; t.x++) {
        if (at.l.flipped && !at.x_at(group, p, t)) continue;
        sum = fmaf(at.x(group, p, t), ow::widen(at.w(group, output, t)), sum);
      }
    }
    total += sum;
  }
  return total;
}

template <class T>
OW_DEVICE void deliver(const Access<T> &at, int64_t group, int64_t output, Pixel p, float sum) {
  at.y(group, output, p) = ow::narrow<T>(at.l.bias ? sum + ow::widen(at.bias(group, output)) : sum);
}

template <class T>
struct Convolution : ow::Gemm {
  Access<T> at;

  OW_DEVICE float a(int64_t group, int64_t i, int64_t d) const {
    return at.x(group, at.pixel(i), at.term(d));
  }
  OW_DEVICE float b(int64_t group, int64_t d, int64_t j) const {
    return ow::widen(at.w(group, j, at.term(d)));
  }
  OW_DEVICE void store(int64_t group, int64_t i, int64_t j, float sum) const {
    deliver(at, group, j, at.pixel(i), sum);
  }
};

// A thread for each result, in the order of memory. With `only_nan`, it sums again those that are
// NaN.
template <class T>
__global__ void __launch_bounds__(256)
    each_result(const __grid_constant__ Access<T> at, bool only_nan) {
  const int64_t channels = at.l.groups * at.l.outputs, pixels = at.pixels();
  OW_GRID_STRIDE(index, channels * pixels) {
    const bool interleaved = at.is_interleaved(at.l.y);
    int64_t outer = index;
    const int64_t inner = ow::take_digit(outer, interleaved ? channels : pixels);
    int64_t group = interleaved ? inner : outer;
    const int64_t output = ow::take_digit(group, at.l.outputs);
    const Pixel p = at.pixel(interleaved ? outer : inner);
    if (only_nan && !isnan(ow::widen(at.y(group, output, p)))) continue;
    deliver(at, group, output, p, sum_terms(at, group, output, p));
  }
}

template <class T>
void convolve(ow::Stream &stream, const layer &l) {
  const Access<T> at = {l};
  // A depthwise layer, or one like it, has nothing for a tile to share.
  const bool is_tiled =
      (l.outputs > 4 || at.depth() > 128) && (!ow::is_half<T> || fits_tensor_cores(l));
  if constexpr (ow::is_half<T>) {
    if (is_tiled) tensor_convolve<T>(stream, l);
  } else if (is_tiled) {
    ow::gemm(stream, Convolution<T>{{l.groups, at.pixels(), l.outputs, at.depth(),
                                     at.is_interleaved(l.x), !l.flipped, !at.is_interleaved(l.y)},
                                    at});
  }
  // In a flipped layer, the product's padding makes a NaN of a filter that is not finite.
  if (!is_tiled || l.flipped)
    stream.launch(each_result<T>, ow::grid_for(l.groups * l.outputs * at.pixels()), at, is_tiled);
}

#endif
