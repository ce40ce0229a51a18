#include "opwright/kernel.h"

// This serves both the CPU and CUDA. docs/kernels.md lists the vocabulary.
OW_KERNEL ow_vec kernel(ow_vec x) {
  return ow_splat(42);  // TODO(mkop): the expression
}
