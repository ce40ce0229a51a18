// A tensor whose rows are not consecutive is copied.
static ow_scratch_size scratch(const ow_tensor *x, const ow_tensor *cos, const ow_tensor *sin,
                               const ow_tensor *out) {
  return (ow_scratch_size){2 * ow_bytes_of(x) + ow_bytes_of(cos) + ow_bytes_of(sin)};
}
