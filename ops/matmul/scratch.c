// The batch may join the rows or the columns of the product.
static ow_scratch_size scratch(const ow_tensor *a, const ow_tensor *b, const ow_tensor *out) {
  const stacks s = stacks_of(a, b, out);
  const int64_t side = ow_numel(&s.product.batch) * ow_max_i64(s.a.rows, s.b.columns);
  return (ow_scratch_size){0, ow_gemm_scratch_bytes(side, s.a.columns, ow_real_size(a))};
}
