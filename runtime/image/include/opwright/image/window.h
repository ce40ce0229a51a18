// Copies a window of an image that may reach any distance beyond its edges, for CPU kernels.
// The window falls into rectangles, each of which is a copy, a mirror image or a fill.
#ifndef OPWRIGHT_IMAGE_WINDOW_H_
#define OPWRIGHT_IMAGE_WINDOW_H_

#include "opwright/image/constant.h"
#include "opwright/image/moves.h"

// The pixel of a constant border around `image`, from a `float[C]` argument.
static inline void ow_constant_pixel(ow_t *pixel, ow_floats values, ow_image image) {
  for (int c = 0; c < image.channels; c++) {
    const double value = ow_constant_of(values, image.first_channel + c, sizeof(ow_t));
    pixel[c] = OW_DTYPE == ow_int32 ? fmin(fmax(rint(value), INT32_MIN), INT32_MAX) : value;
  }
}

// Along one side, `count` pixels that are first, first + step, and so on. `first` is -1 for the
// constant.
typedef struct {
  int first, step, count;
} ow_border_run;

// The run that starts at `at`, of at most `most` pixels.
OW_INLINE ow_border_run ow_border_run_at(int at, int most, int length, ow_border border) {
  const int first = ow_border_index(at, length, border);
  if (at < 0) most = ow_min_i64(most, -at);
  if (first == at && at >= 0) return (ow_border_run){first, 1, ow_min_i64(most, length - first)};
  if (border == OW_BORDER_CONSTANT || border == OW_BORDER_REPLICATE || length == 1) {
    return (ow_border_run){first, 0, most};
  }
  const int step = border == OW_BORDER_WRAP ? 1 : ow_border_index(at + 1, length, border) - first;
  const int count = step > 0 ? length - first : step < 0 ? first + 1 : 1;
  return (ow_border_run){first, step, ow_min_i64(most, count)};
}

// Writes the `height` by `width` pixels that start at (`top`, `left`) of `image`. `constant` is one
// pixel, and is read only for OW_BORDER_CONSTANT.
static inline void ow_copy_window(ow_corner to, int height, int width, ow_image image, int top,
                                  int left, ow_border border, const ow_t *constant) {
  const int size = ow_pixel_bytes(image);
  for (int y = 0; y < height;) {
    const ow_border_run rows = ow_border_run_at(top + y, height - y, image.height, border);
    for (int x = 0; x < width;) {
      const ow_border_run columns =
          rows.first < 0 ? (ow_border_run){-1, 0, width}
                         : ow_border_run_at(left + x, width - x, image.width, border);
      const int leftmost = columns.first - (columns.step < 0 ? columns.count - 1 : 0);
      const ow_corner from = columns.first < 0
                                 ? (ow_corner){(char *)constant, 0}
                                 : ow_corner_at(image, rows.first, leftmost, rows.step);
      const ow_corner part = {to.data + y * to.pitch + x * size, to.pitch};
      const int bytes = columns.count * size;
      if (columns.step > 0 || columns.count == 1) ow_copy_rectangle(part, from, rows.count, bytes);
      else if (columns.step < 0) ow_mirror_rectangle(part, from, rows.count, bytes, size);
      else ow_fill_rectangle(part, from, rows.count, bytes, size);
      x += columns.count;
    }
    y += rows.count;
  }
}

#endif
