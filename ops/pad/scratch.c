static ow_scratch_size scratch(ow_image x, ow_ints padding, int border, ow_floats value,
                               ow_image out) {
  return (ow_scratch_size){0, ow_strip_scratch(out)};
}
