// At most four rings as tall as the rectangle, and six single lines.
static ow_scratch_size scratch(ow_image x, int mode, ow_ints ksize, ow_image out) {
  const int64_t taps = ow_max_i64(ksize.items[0], ksize.items[1]), lines = 4 * ksize.items[0] + 6;
  return (ow_scratch_size){0, ow_stencil_scratch(x, 1, taps, lines, ow_pixel_bytes(x))};
}
