// The filters' gradients hold their memory while grad_x is computed.
static ow_scratch_size scratch(const ow_tensor *grad, const ow_tensor *x, const ow_tensor *weight,
                               const ow_tensor *bias, ow_ints stride, ow_ints padding,
                               ow_ints dilation, int64_t groups, bool need_x, bool need_weight,
                               bool need_bias, const ow_tensor *grad_x,
                               const ow_tensor *grad_weight, const ow_tensor *grad_bias) {
  const layer l = layer_of(x, weight, NULL, stride, padding, dilation, groups, grad);
  // No phase is larger than this.
  layer whole = {l.images, l.groups, l.outputs, l.inputs, .dtype = l.dtype};
  for (int d = 0; d < 2; d++)
    whole.axes[d] = (axis){l.axes[d].out, l.axes[d].in, l.axes[d].taps, 1, 0, l.axes[d].dilation};
  const ow_scratch_size phase = ow_convolution_scratch(&whole);

  const int64_t real = ow_real_size(x), pixels = SHARE_PIXELS + l.axes[1].out;
  const int64_t band = l.inputs * ow_min_i64(BAND * l.axes[0].stride, l.axes[0].in) * l.axes[1].in;
  const int64_t scattering =
      (ow_depth_of(&l) * pixels + band) * real +
      ow_gemm_scratch_bytes(ow_max_i64(ow_depth_of(&l), pixels), l.outputs, real);
  ow_scratch_size filters = {0};
  if (need_weight || need_bias) filters = ow_filter_gradients_scratch(&l);
  return (ow_scratch_size){filters.shared + ow_max_i64(phase.shared, ow_bytes_of(weight)),
                           ow_max_i64(filters.thread, ow_max_i64(phase.thread, scattering))};
}
