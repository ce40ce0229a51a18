// The tiles' three strips have the most lines, and the histograms' have the widest.
static ow_scratch_size scratch(ow_image x, int64_t ksize, ow_image out) {
  const int64_t strips = ow_max_i64(3, ow_ceil_div(x.width, STRIP_PIXELS));
  const int64_t lines = ow_max_i64(LONG_WALK + LARGEST_COUNTED, OW_DIGITS + 3);
  const int64_t pixel = ow_max_i64(ow_pixel_bytes(x), sizeof(ow_tally));
  return (ow_scratch_size){0, ow_stencil_scratch(x, strips, ksize + 2 * SHORT_WALK, lines, pixel)};
}
