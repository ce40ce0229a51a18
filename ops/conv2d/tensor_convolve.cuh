// A convolution as an implicit GEMM on the tensor cores: patches x filters.
#ifndef OPS_CONV2D_TENSOR_CONVOLVE_CUH_
#define OPS_CONV2D_TENSOR_CONVOLVE_CUH_

#include "patches.cuh"

// A thread keeps its pixels, and moves through the terms.
template <class T>
struct PatchReader {
  const Patches<T> &x;
  const T *of_group;
  ow::Share<true> share;
  typename Patches<T>::Part pixels[ow::Tiling::runs];

  OW_DEVICE PatchReader(const Patches<T> &patches, int64_t group, const ow::Share<true> &first)
      : x(patches), of_group(x.data + group * x.group), share(first) {
#pragma unroll
    for (int r = 0; r < ow::Tiling::runs; r++)
      pixels[r] = x.of_pixel(share.outer + r * share.apart);
  }

  OW_DEVICE void copy(uint4 *to) {
    const auto term = x.of_term(share.k);
#pragma unroll
    for (int r = 0; r < ow::Tiling::runs; r++) {
      x.copy(to + r * ow::Tiling::threads, of_group, pixels[r], term,
             r * share.apart < share.outer_left && share.k_left > 0);
    }
    share.k += ow::Tiling::depth, share.k_left -= ow::Tiling::depth;
  }
};

// The filters as [groups, outputs, depth], in the order of a patch.
template <class T>
struct RunsOfFilters {
  Patches<T> x;

  OW_DEVICE ow::Run operator()(int64_t group) const {
    const Term t = x.term(ow::take_digit(group, x.depth() / RUN) * RUN);
    const int64_t output = ow::take_digit(group, x.at.l.outputs);
    const T *from = &x.at.w(group, output, t);
    return ow::make_pack<float, RUN>([&](int e) {
      return t.input + e < x.at.l.inputs ? ow::widen(from[e * x.at.l.w.input]) : 0;
    });
  }
};

template <class T>
struct TensorConvolution : ow::Gemm {
  Patches<T> x;
  const T *filters;

  OW_DEVICE PatchReader<T> a(int64_t group, const ow::Share<true> &share) const {
    return {x, group, share};
  }
  OW_DEVICE auto b(int64_t group, auto share) const {
    return ow::MatrixReader(filters + group * n * k, k, share);
  }

  OW_DEVICE void store(int64_t group, int64_t i, int64_t j, ow::Run sums, int count) const {
    const Access<T> &at = x.at;
    const layer &l = at.l;
    if (l.bias) {
      sums = sums + ow::make_pack<float, RUN>([&](int e) {
               return ow::widen(at.bias(group, c_along_i || e >= count ? j : j + e));
             });
    }
    const Pixel first = at.pixel(int(i)), last = at.pixel(int(i) + count - 1);
    const bool are_rows_joined = l.y.step[0] == l.axes[1].out * l.y.step[1];
    if (!c_along_i || (first.image == last.image && (first.y == last.y || are_rows_joined)))
      return ow::store_run(&at.y(group, j, first), c_along_i ? l.y.step[1] : 1, sums, count);
#pragma unroll
    for (int e = 0; e < RUN; e++) {
      if (e < count) at.y(group, j, at.pixel(int(i) + e)) = ow::narrow<T>(sums.lane[e]);
    }
  }
};

template <class T>
void tensor_convolve(ow::Stream &stream, const layer &l) {
  const Patches<T> x(stream, l);
  const int64_t depth = x.depth(), across = l.axes[1].taps, down = l.axes[0].taps;
  const ow_filters &w = l.w;
  const bool is_in_order = w.input == 1 && has_runs<T>(w.data, {l.inputs}) && w.output == depth &&
                           (across == 1 || w.step[1] == l.inputs) &&
                           (down == 1 || w.step[0] == across * l.inputs);
  const T *filters =
      is_in_order && w.group == l.outputs * depth
          ? static_cast<const T *>(w.data)
          : ow::pack<T>(stream, RunsOfFilters<T>{x}, l.groups * l.outputs * depth / RUN);
  const ow::Gemm sizes = {l.groups, x.at.pixels(), l.outputs, depth, true, true, l.y.channel != 1};
  ow::tensor_gemm<T, true, true>(stream, TensorConvolution<T>{sizes, x, filters});
}

#endif
