#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_band band, ow_image x, ow_image mask) {
  for (int64_t y = band.begin; y < band.end; y++) {
    ow_t *row = ow_image_row(x, y);
    const uint8_t *is_erased = ow_image_row(mask, y);
    for (int64_t k = 0; k < x.width * x.channels; k++) row[k] *= !is_erased[k / x.channels];
  }
}
