// The targets, the losses and the result are shared. A thread has partials and a panel.
static ow_scratch_size scratch(const ow_tensor *logits, const ow_tensor *target,
                               int64_t ignore_index, int reduction, const ow_tensor *out) {
  const int64_t real = ow_real_size(logits), positions = ow_numel(target);
  const int64_t classes = split_classes(logits).classes;
  const int64_t tile = ow_max_i64(positions, GRAIN + PANEL_WIDTH) + OW_PANEL;
  const int64_t partials = (2 * ow_ceil_div(classes, BLOCK) + 1) * tile;
  return (ow_scratch_size){ow_bytes_of(target) + 2 * positions * real,
                           (partials + ow_min_i64(classes, BLOCK) * PANEL_WIDTH) * real};
}
