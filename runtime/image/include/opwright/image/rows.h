// Rows of an interleaved image with their borders, for CPU kernels.
#ifndef OPWRIGHT_IMAGE_ROWS_H_
#define OPWRIGHT_IMAGE_ROWS_H_

#include "opwright/image/border.h"
#include "opwright/kernel.h"
#include "opwright/kinds/image.h"

OW_INLINE int ow_pixel_bytes(ow_image image) { return image.channels * sizeof(ow_t); }
OW_INLINE int64_t ow_row_bytes(ow_image image) { return image.width * ow_pixel_bytes(image); }

// Row `y`, which may be above or below the image; NULL if it is all the constant.
OW_INLINE const ow_t *ow_bordered_row(ow_image image, int64_t y, ow_border border) {
  const int at = ow_border_index(y, image.height, border);
  return at < 0 ? NULL : ow_image_row(image, at);
}

// Writes the pixels from `begin` to `end` of a row of `image`, either of which may be outside it.
// `constant` is one pixel, and is read only for OW_BORDER_CONSTANT.
static inline void ow_read_bordered(ow_t *to, const ow_t *row, ow_image image, int64_t begin,
                                    int64_t end, ow_border border, const ow_t *constant) {
  const int channels = image.channels;
  for (int64_t x = begin, count; x < end; x += count, to += count * channels) {
    const int at = row ? ow_border_index(x, image.width, border) : -1;
    count = at >= 0 && at == x ? ow_min_i64(end, image.width) - x : 1;
    const ow_t *from = at < 0 ? constant : row + at * channels;
    if (count > 1) memcpy(to, from, count * ow_pixel_bytes(image));
    else
      for (int c = 0; c < channels; c++) to[c] = from[c];
  }
}

#endif
