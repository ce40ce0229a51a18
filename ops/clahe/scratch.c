// A small image's plan is made within a task, and a task holds either a tile or a row of cells.
static ow_scratch_size scratch(ow_image x, double clip_limit, ow_ints grid, ow_image out) {
  const int64_t rows = grid.items[0], columns = grid.items[1];
  const int64_t planned = sizeof(plan) + 4 * rows * columns * sizeof(table) +
                          (x.width * x.channels + OW_MOST_VECTOR_BYTES) * 2 * sizeof(float);
  const int64_t tile = (x.height / rows + 1) * (x.width / columns + 1) * x.channels;
  const int64_t cells = (columns + 1) * x.channels * LEVELS * sizeof(uint32_t);
  return (ow_scratch_size){planned + ow_max_i64(tile, cells), planned + ow_max_i64(tile, cells)};
}
