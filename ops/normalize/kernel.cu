// The same values as kernel.c: nvcc's division is correctly rounded too.
#include "opwright/image/channels.cuh"

template <int C>
struct Normalize {
  static constexpr int BLOCKS = 3;
  float mean[C], std[C];

  template <class T, int N>
  OW_DEVICE ow::Run<float, C, N> operator()(const ow::Run<T, C, N> &x) const {
    ow::Run<float, C, N> result;
#pragma unroll
    for (int c = 0; c < C; c++) {
      result.of[c] =
          ow::Packed<float, N>::of([&](int k) { return (float(x.of[c][k]) - mean[c]) / std[c]; });
    }
    return result;
  }
};

template <int C, class T>
void normalize(ow::Passes &passes, ow::Images<const T> x, ow_floats mean, ow_floats std,
               ow::Images<float> out) {
  Normalize<C> function;
  for (int c = 0; c < C; c++)
    function.mean[c] = ow_for_channel(mean, c), function.std[c] = ow_for_channel(std, c);
  ow::map_runs<C, C == 1 ? 16 : 4>(passes, x, out, function);
}

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_floats mean, ow_floats std,
             ow::Images<float> out) {
  if (x.channels == 1) normalize<1>(passes, x, mean, std, out);
  else if (x.channels == 3) normalize<3>(passes, x, mean, std, out);
  else normalize<4>(passes, x, mean, std, out);
}
