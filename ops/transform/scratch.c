// A run, or else a row of offsets and one of the fill.
static ow_scratch_size scratch(ow_image x, ow_floats coefficients, ow_ints size, int interpolation,
                               ow_floats fill, ow_ints window, const ow_value *alpha,
                               ow_image out) {
  return (ow_scratch_size){0, sizeof(run) + out.width * (sizeof(int32_t) + out.channels)};
}
