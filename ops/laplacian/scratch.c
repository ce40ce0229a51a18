static ow_scratch_size scratch(ow_image x, int64_t ksize, double scale, double delta, int border,
                               ow_image out) {
  return correlation_scratch(x, laplacian_window(delta, border));
}
