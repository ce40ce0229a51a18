// The Gaussian takes more than the box. Its lines are rounded up to blocks of 8 vectors.
static ow_scratch_size scratch(ow_image x, int64_t ksize, double offset, int method,
                               int64_t max_value, bool invert, ow_image out) {
  const int64_t strips = ow_ceil_div(x.width, LEAST_STRIP / x.channels);
  const int64_t taps = ksize + VECTORS * OW_MOST_VECTOR_BYTES / sizeof(float);
  return (ow_scratch_size){
      ow_round_up(2 * sizeof(gaussian), 64),
      ow_stencil_scratch(x, strips, taps, ksize + 3, x.channels * sizeof(float))};
}
