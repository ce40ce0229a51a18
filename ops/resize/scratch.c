// Bilinear interpolation takes less than the filters do.
static ow_scratch_size scratch(ow_image x, ow_ints size, int interpolation, bool antialias,
                               int order, const ow_value *alpha, ow_image out) {
  return ow_resampling_scratch(x, out);
}
