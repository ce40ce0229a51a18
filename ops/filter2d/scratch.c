static ow_scratch_size scratch(ow_image x, ow_floats weights, ow_ints ksize, ow_ints anchor,
                               double delta, int border, ow_image out) {
  return correlation_scratch(x, window_of(ksize.items, anchor.items, delta, border));
}
