static ow_scratch_size scratch(ow_image x, ow_image map_x, ow_image map_y, int interpolation,
                               int border, ow_floats value, ow_image out) {
  return (ow_scratch_size){0, TABLE_SCRATCH};
}
