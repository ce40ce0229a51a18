#include "opwright/kernel.h"

// Some rows of one interleaved image. docs/kernels.md lists the vocabulary.
OW_KERNEL void kernel(ow_band band, ow_image x, ow_image out) {
  for (int64_t y = band.begin; y < band.end; y++) {
    ow_t *to = ow_image_row(out, y);
    // TODO(mkop): compute row y from the rows of x.
    OW_FOR(i, ow_row_of(out.width * out.channels), ow_store(to, i, ow_splat(42)));
  }
}
