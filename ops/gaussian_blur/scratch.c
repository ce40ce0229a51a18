// uint8 has the most lines, and a line of doubles is the widest.
static ow_scratch_size scratch(ow_image x, ow_ints ksize, ow_floats sigma, ow_image out) {
  const int64_t down = ksize.items[DOWN], across = ksize.items[ACROSS];
  const int64_t taps = (down && across ? ow_max_i64(down, across) : 2 * MOST_RADIUS + 1) + 3;
  const int64_t width = ow_min_i64(LEAST_STRIP, WINDOW_BYTES / taps / ow_pixel_bytes(x));
  const int64_t strips = ow_ceil_div(x.width, width), pixel = x.channels * sizeof(double);
  return (ow_scratch_size){sizeof(wide_plan) + (MOST_RADIUS + 1) * 3 * OW_MOST_VECTOR_BYTES,
                           ow_stencil_scratch(x, strips, taps, taps / 2 + 6, pixel)};
}
