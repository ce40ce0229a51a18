// Rows of an interleaved image with their borders, for CPU kernels.
#ifndef OPWRIGHT_IMAGE_ROWS_H_
#define OPWRIGHT_IMAGE_ROWS_H_

#include "opwright/elements.h"
#include "opwright/image/border.h"
#include "opwright/image/view.h"
#include "opwright/task.h"

OW_INLINE int ow_pixel_bytes(ow_image image) { return image.channels * sizeof(ow_t); }
OW_INLINE int64_t ow_row_bytes(ow_image image) { return image.width * ow_pixel_bytes(image); }

// Row `y`, which may be above or below the image; NULL if it is all the constant.
OW_INLINE const ow_t *ow_bordered_row(ow_image image, int64_t y, ow_border border) {
  const int at = ow_border_index(y, image.height, border);
  return at < 0 ? NULL : ow_image_row(image, at);
}

// Rows `top` to `bottom`, either of which may be outside the image. Not for the constant border.
static inline void **ow_bordered_rows(ow_image image, int64_t top, int64_t bottom,
                                      ow_border border) {
  void **rows = ow_scratch(void *, bottom - top);
  for (int64_t y = top; y < bottom; y++) rows[y - top] = (void *)ow_bordered_row(image, y, border);
  return rows;
}

// A ring buffer: `count` pointers that go round `slots` scratch lines, `pitch` bytes apart.
static inline void **ow_ring_at_pitch(int64_t count, int64_t slots, int64_t pitch) {
  char *memory = ow_scratch(char, ow_min_i64(count, slots) * pitch);
  void **lines = ow_scratch(void *, count);
  for (int64_t k = 0; k < count; k++) lines[k] = k < slots ? memory + k * pitch : lines[k - slots];
  return lines;
}

// Room for `bytes` in an odd number of cache lines, so that a column spreads over the cache's sets.
OW_INLINE int64_t ow_odd_pitch(int64_t bytes) { return ow_round_up(bytes, 64) | 64; }

#endif
