#include "convolve.cuh"
#include "filter_gradient.cuh"
#include "phases.h"

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *x, const ow_tensor *weight,
             const ow_tensor *bias, ow_ints stride, ow_ints padding, ow_ints dilation,
             int64_t groups, bool need_x, bool need_weight, bool need_bias, const ow_tensor *grad_x,
             const ow_tensor *grad_weight, const ow_tensor *grad_bias) {
  layer l = layer_of(x, weight, nullptr, stride, padding, dilation, groups, grad);
  filter_gradient<T>(stream, with_filter_gradients(l, grad_weight, grad_bias));
  if (!ow_numel(grad_x)) return;
  l.x = planes_of(grad_x);
  for (int64_t phase = 0; phase < count_phases(&l, 0) * count_phases(&l, 1); phase++)
    convolve<T>(stream, transposed_layer(&l, phase, sizeof(T)));
}
