#include "opwright/kernel.h"

// Whole tensors, with any strides. docs/kernels.md lists the vocabulary.
OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *out) {
  // TODO(mkop): compute out from x, and split the work with ow_parallel_for.
  for (int64_t k = 0; k < ow_numel(out); k++) ow_put((ow_t *)out->data + ow_offset(out, k), 42);
}
