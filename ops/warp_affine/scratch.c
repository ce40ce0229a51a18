static ow_scratch_size scratch(ow_image x, ow_floats matrix, ow_ints size, int interpolation,
                               int border, ow_floats value, bool inverse, const ow_value *alpha,
                               ow_image out) {
  const int64_t stage = STAGED_BYTES * TILE_HEIGHT * TILE_WIDTH;
  return (ow_scratch_size){0, stage + sizeof(((warp *)0)->constant) * STRIP_PIXELS};
}
