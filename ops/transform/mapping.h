// Where in the source a pixel of the result lies, on both devices. Pillow has four ways to find
// that, which round differently, and each is followed here operation by operation.
#ifndef OPS_TRANSFORM_MAPPING_H_
#define OPS_TRANSFORM_MAPPING_H_

#include <math.h>

#include "opwright/image/anywhere.h"
#include "opwright/op.h"

typedef enum {
  CENTRES,  // the formula at each pixel's centre: for the filters, and for a perspective
  SCALE,    // a running sum along each side, where rows stay rows
  FIXED,    // 16.16 fixed point, where that holds every position
  SUMS,     // a running sum down the first column, and from there along each row
} route;

// One coordinate of the source, or a perspective's divisor.
typedef struct {
  double per_column, per_row, origin;
} coordinate;

typedef struct {
  coordinate x, y, divisor;
  bool is_perspective;
  route path;
  int taps;       // the source pixels that a result reads along each side
  int top, left;  // of the window
} mapping;

enum { FRACTION_BITS = 16, FIXED_LIMIT = 1 << 15 };

static inline bool fits_fixed_point(coordinate axis, int height, int width) {
  bool fits = true;
  for (int corner = 0; corner < 4; corner++) {
    const int row = corner / 2 * height, column = corner % 2 * width;
    fits &= fabs(column * axis.per_column + row * axis.per_row + axis.origin) < (double)FIXED_LIMIT;
  }
  return fits;
}

static inline mapping mapping_of(ow_floats coefficients, ow_ints size, int interpolation,
                                 ow_ints window) {
  const double *c = coefficients.items;
  const int height = size.items[0], width = size.items[1];
  mapping map = {{c[0], c[1], c[2]}, {c[3], c[4], c[5]}, {0, 0, 1}, coefficients.count == 8};
  if (map.is_perspective) map.divisor.per_column = c[6], map.divisor.per_row = c[7];
  if (window.count) map.top = window.items[0], map.left = window.items[1];
  map.taps =
      interpolation == INTERPOLATION_BICUBIC ? 4 : 1 + (interpolation != INTERPOLATION_NEAREST);
  const bool fits =
      fits_fixed_point(map.x, height, width) && fits_fixed_point(map.y, height, width);
  map.path = map.taps > 1 || map.is_perspective ? CENTRES
             : c[1] == 0 && c[3] == 0           ? SCALE
             : fits                             ? FIXED
                                                : SUMS;
  return map;
}

// A coordinate in fixed point. `origin` is its value at the window's first pixel.
typedef struct {
  int64_t per_column, per_row, origin;
  int64_t limit;  // it is in the source from 0 to below this
} fixed;

static inline int64_t to_fixed(double v) { return floor(v * (1 << FRACTION_BITS) + 0.5); }

static inline fixed fixed_of(coordinate axis, const mapping *map, int length) {
  const int64_t across = to_fixed(axis.per_column), down = to_fixed(axis.per_row);
  const int64_t first = to_fixed(axis.origin + axis.per_column * 0.5 + axis.per_row * 0.5);
  const fixed result = {across, down, first + map->left * across + map->top * down,
                        ow_min_i64(length, FIXED_LIMIT) << FRACTION_BITS};
  return result;
}

// Each step rounds, so this is not start + count * step.
OW_ANYWHERE double after_steps(double start, double step, int count) {
  for (int k = 0; k < count; k++) start += step;
  return start;
}

// The running sum at the first column of the result's `row`.
OW_ANYWHERE double sum_at_row(coordinate axis, int row) {
  return after_steps(axis.origin + axis.per_row * 0.5 + axis.per_column * 0.5, axis.per_row, row);
}

// The pixel that holds `position`, or -1 if none does.
OW_ANYWHERE int pixel_at(double position, int length) {
  return position >= 0 && position < length ? (int)position : -1;
}

#endif
