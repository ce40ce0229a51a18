// A tensor whose rows are not consecutive is copied, and x once for each table. A thread has the
// two parts of a row's Kahan sum.
static ow_scratch_size scratch(const ow_tensor *grad, const ow_tensor *x, const ow_tensor *cos,
                               const ow_tensor *sin, bool need_cos, bool need_sin,
                               const ow_tensor *grad_x, const ow_tensor *grad_cos,
                               const ow_tensor *grad_sin) {
  return (ow_scratch_size){4 * ow_bytes_of(x) + 2 * (ow_bytes_of(cos) + ow_bytes_of(sin)),
                           2 * ow_size(x, -1) * ow_real_size(x)};
}
