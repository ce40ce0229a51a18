// A sum for each group and result. There are never more groups than terms, but always one.
static ow_scratch_size scratch(const ow_tensor *grad, const ow_tensor *operand,
                               const ow_tensor *out) {
  const int64_t sums = ow_min_i64(MOST_GROUPS * ow_numel(out), ow_numel(grad) + ow_numel(out));
  return (ow_scratch_size){sums * ow_real_size(grad)};
}
