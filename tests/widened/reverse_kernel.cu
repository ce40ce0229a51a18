#include "opwright/cuda/whole_rows.cuh"

OW_KERNEL void kernel(int64_t length, auto x, ow_random seed) {
  if (ow_random_uniform(seed) < 0.5f) return;
  OW_ROW_STRIDE(k, length / 2) {
    const auto first = x[k];
    x[k] = x[length - 1 - k], x[length - 1 - k] = first;
  }
}
