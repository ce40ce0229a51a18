// A row of zeros, the sums of the columns, and the zeros before those.
static ow_scratch_size scratch(ow_image x, ow_ints ksize, int border, ow_image out) {
  const int64_t taps = ow_max_i64(ksize.items[0], ksize.items[1]);
  return (ow_scratch_size){.thread =
                               ow_stencil_scratch(x, 1, taps, 3, x.channels * sizeof(uint16_t))};
}
