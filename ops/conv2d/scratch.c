static ow_scratch_size scratch(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *bias,
                               ow_ints stride, ow_ints padding, ow_ints dilation, int64_t groups,
                               const ow_tensor *out) {
  const layer l = layer_of(x, weight, bias, stride, padding, dilation, groups, out);
  return ow_convolution_scratch(&l);
}
