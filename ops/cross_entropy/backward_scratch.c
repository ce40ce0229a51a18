// The targets and the gradient are shared. A thread has a panel of logits, and one of weights.
static ow_scratch_size scratch(const ow_tensor *grad, const ow_tensor *logits,
                               const ow_tensor *target, int64_t ignore_index, int reduction,
                               const ow_tensor *out) {
  const int64_t panel = split_classes(logits).classes * PANEL_WIDTH * ow_real_size(logits);
  return (ow_scratch_size){ow_bytes_of(target) + ow_bytes_of(grad), 2 * panel};
}
