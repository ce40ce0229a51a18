#include "opwright/kernel.h"

// One row. docs/kernels.md lists the vocabulary.
OW_KERNEL void kernel(ow_row row, const ow_t *x, ow_t *out) {
  // TODO(mkop): reduce with OW_SUM or OW_MAX, then write each element.
  OW_FOR(i, row, ow_store(out, i, ow_splat(42)));
}
