static ow_scratch_size scratch(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *out) {
  return (ow_scratch_size){0};
}
