// Entries for a row and for its sort, and the groups' maxima.
static ow_scratch_size scratch(int64_t length, const ow_tensor *x, int64_t k,
                               const ow_tensor *values, const ow_tensor *indices) {
  return (ow_scratch_size){.thread = length * (2 * sizeof(ow_entry) + ow_real_size(x))};
}
