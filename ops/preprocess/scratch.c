// Planes are resampled one after another, into one ring of rows.
static ow_scratch_size scratch(ow_image x, ow_ints resize, ow_ints crop, ow_floats mean,
                               ow_floats std, int interpolation, int order,
                               const ow_value *max_value, const ow_value *alpha, int crop_rounding,
                               ow_image out) {
  const ow_scratch_size most = ow_resampling_scratch(x, out);
  // Nearest neighbour also lists the pixels before the crop: half of a side, which is 65536 at
  // most.
  const int64_t before = 2 * 32768 * sizeof(int32_t);
  return (ow_scratch_size){most.shared + before, (x.channels + 1) * most.thread};
}
