#include "convolve.cuh"

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *weight, const ow_tensor *bias,
             ow_ints stride, ow_ints padding, ow_ints dilation, int64_t groups,
             const ow_tensor *out) {
  convolve<T>(stream, layer_of(x, weight, bias, stride, padding, dilation, groups, out));
}
