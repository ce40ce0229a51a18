// Rows of an interleaved image with their borders, for CPU kernels.
#ifndef OPWRIGHT_IMAGE_ROWS_H_
#define OPWRIGHT_IMAGE_ROWS_H_

#include "opwright/elements.h"
#include "opwright/image/border.h"
#include "opwright/image/view.h"

OW_INLINE int ow_pixel_bytes(ow_image image) { return image.channels * sizeof(ow_t); }
OW_INLINE int64_t ow_row_bytes(ow_image image) { return image.width * ow_pixel_bytes(image); }

// Row `y`, which may be above or below the image; NULL if it is all the constant.
OW_INLINE const ow_t *ow_bordered_row(ow_image image, int64_t y, ow_border border) {
  const int at = ow_border_index(y, image.height, border);
  return at < 0 ? NULL : ow_image_row(image, at);
}

#endif
