// The ring, with a guide, and one slot more for the lines of bytes. A line is rounded up by at most
// three vectors of pixels.
static ow_scratch_size scratch(ow_image x, int64_t ksize, double sigma_color, double sigma_space,
                               ow_image guide, int border, ow_image out) {
  const int64_t side = 2 * falloff_of(ksize, sigma_color, sigma_space).radius + 1;
  return (ow_scratch_size){ow_round_up(sizeof(disc) + side * side * sizeof(tap), 64),
                           ow_stencil_scratch(x, 1, side + 3 * OW_MOST_VECTOR_BYTES, side + 1,
                                              2 * x.channels * sizeof(float))};
}
