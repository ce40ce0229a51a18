// The rounded x, and a packed panel of weights for each thread.
static ow_scratch_size scratch(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *scales,
                               const ow_tensor *bias, const ow_tensor *out) {
  const int64_t k = ow_size(x, -1), m = ow_numel(x) / ow_max_i64(k, 1);
  return (ow_scratch_size){ow_quantized_shared_scratch_bytes(m, k),
                           ow_quantized_thread_scratch_bytes(k)};
}
