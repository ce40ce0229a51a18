static ow_scratch_size scratch(ow_image x, ow_floats matrix, ow_ints size, int interpolation,
                               int border, ow_floats value, bool inverse, const ow_value *alpha,
                               ow_image out) {
  return (ow_scratch_size){0, WARP_SCRATCH};
}
