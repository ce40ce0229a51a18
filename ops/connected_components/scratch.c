// A small image's plan is made within a task.
static ow_scratch_size scratch(ow_image x, int64_t connectivity, ow_image labels,
                               const ow_tensor *count) {
  const int64_t row = ow_ceil_div(x.width, WORD) * sizeof(uint64_t) + sizeof(run_numbers) +
                      most_runs(x.width) * sizeof(int32_t);
  const int64_t bytes = sizeof(plan) + x.height * row + 2 * OW_MOST_VECTOR_BYTES;
  return (ow_scratch_size){bytes, bytes};
}
