#include "convolve.cuh"
#include "phases.h"

// The product of outputs x pixels and pixels x terms. The bias is one more term, whose input is 1.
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

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *x, const ow_tensor *weight,
             const ow_tensor *bias, ow_ints stride, ow_ints padding, ow_ints dilation,
             int64_t groups, bool need_x, bool need_weight, bool need_bias, const ow_tensor *grad_x,
             const ow_tensor *grad_weight, const ow_tensor *grad_bias) {
  layer l = layer_of(x, weight, nullptr, stride, padding, dilation, groups, grad);
  const Access<T> at = {with_filter_gradients(l, grad_weight, grad_bias)};
  ow::gemm(stream,
           FilterGradient<T>{{groups, l.outputs, at.depth() + (at.l.bias != nullptr), at.pixels(),
                              !at.is_interleaved(l.y), !at.is_interleaved(l.x)},
                             at});
  if (!ow_numel(grad_x)) return;
  l.x = planes_of(grad_x);
  for (int64_t phase = 0; phase < count_phases(&l, 0) * count_phases(&l, 1); phase++)
    convolve<T>(stream, transposed_layer(&l, phase, sizeof(T)));
}
