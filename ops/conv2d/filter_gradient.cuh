// The gradient of the filters: the product of outputs x pixels and pixels x terms. The bias is one
// more term, whose input is 1.
#ifndef OPS_CONV2D_FILTER_GRADIENT_CUH_
#define OPS_CONV2D_FILTER_GRADIENT_CUH_

#include "patches.cuh"

template <class T>
struct FilterGradient : ow::Gemm {
  Access<T> at;

  OW_DEVICE float a(int64_t group, int64_t i, int64_t d) const {
    return ow::widen(at.y(group, i, at.pixel(d)));
  }
  OW_DEVICE float b(int64_t group, int64_t d, int64_t j) const {
    return j < at.depth() ? at.x(group, at.pixel(d), at.term(j)) : 1;
  }
  OW_DEVICE void store(int64_t group, int64_t i, int64_t j, float sum) const {
    (j < at.depth() ? at.w(group, i, at.term(j)) : at.bias(group, i)) = ow::narrow<T>(sum);
  }
};

// A thread keeps its term, and moves through the pixels.
template <class T>
struct TermReader {
  const Patches<T> &x;
  const T *of_group;
  ow::Share<false> share;
  typename Patches<T>::Part term;
  bool is_bias;

  OW_DEVICE TermReader(const Patches<T> &patches, int64_t group, const ow::Share<false> &first)
      : x(patches),
        of_group(x.data + group * x.group),
        share(first),
        term(x.of_term(first.outer)),
        is_bias(first.outer == x.depth()) {}

  // Beyond the last pixel the other operand is zero.
  OW_DEVICE void copy(uint4 *to) {
#pragma unroll 1
    for (int r = 0; r < ow::Tiling::runs; r++, to += ow::Tiling::threads) {
      const int line = r * share.apart;
      if (is_bias) ow::store_aligned(reinterpret_cast<T *>(to), ow::Run{1});
      else
        x.copy(to, of_group, x.of_pixel(share.k + line), term,
               line < share.k_left && share.outer_left > 0);
    }
    share.k += ow::Tiling::depth, share.k_left -= ow::Tiling::depth;
  }
};

// The result's gradient as [groups, outputs, runs of pixels].
template <class T>
struct RunsOfY {
  Access<T> at;
  int64_t runs;

  OW_DEVICE ow::Run operator()(int64_t channel) const {
    const int64_t first = ow::take_digit(channel, runs) * RUN;
    return ow::make_pack<float, RUN>([&](int e) {
      return first + e < at.pixels() ? ow::widen(at.y(0, channel, at.pixel(int(first) + e))) : 0;
    });
  }
};

template <class T>
struct TensorFilterGradient : ow::Gemm {
  Patches<T> x;
  const T *y;
  int64_t y_group, y_pitch;

  OW_DEVICE auto a(int64_t group, auto share) const {
    return ow::MatrixReader(y + group * y_group, y_pitch, share);
  }
  OW_DEVICE TermReader<T> b(int64_t group, const ow::Share<false> &share) const {
    return {x, group, share};
  }

  OW_DEVICE void store(int64_t group, int64_t i, int64_t j, const ow::Run &sums, int) const {
    if (j == x.depth()) {
      x.at.bias(group, i) = ow::narrow<T>(sums.lane[0]);
    } else {
      const Term t = x.term(j);
      ow::store_run(&x.at.w(group, i, t), x.at.l.w.input, sums,
                    int(min(x.at.l.inputs - t.input, int64_t(RUN))));
    }
  }
};

template <class T>
void tensor_filter_gradient(ow::Stream &stream, const layer &l) {
  const Patches<T> x(stream, l);
  const int64_t pixels = x.at.pixels(), pitch = l.y.step[1];
  TensorFilterGradient<T> p = {{l.groups, l.outputs, x.depth() + (l.bias != nullptr), pixels},
                               x,
                               static_cast<const T *>(l.y.data),
                               l.outputs,
                               pitch};
  if (l.y.channel == 1 && has_runs<T>(p.y, {l.outputs, pitch}) &&
      l.y.step[0] == l.axes[1].out * pitch &&
      (l.images == 1 || l.y.image == l.axes[0].out * l.y.step[0]))
    return ow::tensor_gemm<T, false, false>(stream, p);
  const int64_t runs = ow_ceil_div(pixels, RUN);
  p.y = ow::pack<T>(stream, RunsOfY<T>{x.at, runs}, l.groups * l.outputs * runs);
  p.y_pitch = runs * RUN, p.y_group = l.outputs * p.y_pitch;
  ow::tensor_gemm<T, true, false>(stream, p);
}

template <class T>
void filter_gradient(ow::Stream &stream, const layer &l) {
  const Access<T> at = {l};
  const FilterGradient<T> p = {{l.groups, l.outputs, at.depth() + (l.bias != nullptr), at.pixels(),
                                !at.is_interleaved(l.y), !at.is_interleaved(l.x)},
                               at};
  if constexpr (!ow::is_half<T>) ow::gemm(stream, p);
  else if (p.m > 4 && p.n > 1 && fits_tensor_cores(l)) tensor_filter_gradient<T>(stream, l);
  else ow::thin_gemm(stream, p);
}

#endif
