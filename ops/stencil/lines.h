// The rows and lines of opwright/image/stencil.h, for a border that may also be a constant of zero.
#ifndef OPS_STENCIL_LINES_H_
#define OPS_STENCIL_LINES_H_

#include "opwright/image/stencil.h"

static inline void *zero_line(int64_t bytes) {
  return memset(ow_scratch_line(bytes), 0, bytes + OW_LINE_SLACK);
}

static inline void **zero_ring(int64_t count, int64_t slots, int64_t bytes) {
  void **lines = ow_ring(count, slots, bytes);
  for (int64_t k = 0; k < ow_min_i64(count, slots); k++) memset(lines[k], 0, bytes + OW_LINE_SLACK);
  return lines;
}

// `outside` stands for each row of the constant.
static inline void **rows_with_border(ow_image image, int64_t top, int64_t bottom, ow_border border,
                                      void *outside) {
  void **rows = ow_bordered_rows(image, top, bottom, border);
  for (int64_t k = 0; k < bottom - top; k++) rows[k] = rows[k] ? rows[k] : outside;
  return rows;
}

// The margins of the constant are never written, so its lines must start as zeros.
static inline ow_stretch stretch_with_border(ow_image image, int64_t left, int64_t right,
                                             ow_border border) {
  ow_stretch stretch = ow_stretch_of(image, left, right, border);
  if (border == OW_BORDER_CONSTANT) stretch.outside = 0;
  return stretch;
}

#endif
