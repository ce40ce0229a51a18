// The batch may join any side of a product. A thread may also hold the sums of one result.
static ow_scratch_size scratch(const ow_tensor *grad, const ow_tensor *a, const ow_tensor *b,
                               bool need_a, bool need_b, const ow_tensor *grad_a,
                               const ow_tensor *grad_b) {
  const stacks s = stacks_of(a, b, grad);
  const int64_t real = ow_real_size(a), longer = ow_max_i64(s.a.rows, s.b.columns);
  const int64_t side = ow_max_i64(ow_numel(&s.product.batch), 1) * ow_max_i64(longer, s.a.columns);
  const int64_t sums = ow_max_i64(ow_numel(grad_a), ow_numel(grad_b));
  return (ow_scratch_size){0, sums * real + ow_gemm_scratch_bytes(side, side, real)};
}
