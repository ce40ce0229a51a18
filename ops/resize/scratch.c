// Bilinear interpolation takes less than the filters do.
static ow_scratch_size scratch(ow_image x, ow_ints size, int interpolation, bool antialias,
                               int order, const ow_value *alpha, ow_ints part, ow_image out) {
  ow_scratch_size most = ow_resampling_scratch(x, out);
  // Nearest neighbour also lists the pixels before the window.
  if (part.count) most.shared += (part.items[0] + part.items[1]) * sizeof(int32_t);
  return most;
}
