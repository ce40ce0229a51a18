// Where in the source a pixel of the result lies, on both devices. Each operation is rounded as in
// OpenCV's vector loops, so that a tie falls on the same side.
#ifndef OPS_WARP_AFFINE_MAPPING_H_
#define OPS_WARP_AFFINE_MAPPING_H_

#include "opwright/image/anywhere.h"
#include "opwright/op.h"

// No position is further out, so an int holds it.
enum { FARTHEST = 1 << 30 };

// One coordinate of the source, from the result's column and row.
typedef struct {
  float per_column, per_row, origin;
  float low, high;  // it is clamped to these
} coordinate;

typedef struct {
  coordinate x, y;
} mapping;

// The source pixels that a result reads along each side.
OW_ANYWHERE int taps_of(int interpolation) {
  return interpolation == INTERPOLATION_NEAREST    ? 1
         : interpolation == INTERPOLATION_BILINEAR ? 2
                                                   : 4;
}

// The inverse of a matrix that is nearly singular may overflow. With entries of this size at most,
// no position does.
static inline float bounded(double entry) { return fmin(fmax(entry, -0x1p100), 0x1p100); }

// OpenCV's bicubic reaches no further beyond an edge than the side is long, or 16.
static inline coordinate coordinate_of(const double *row, int length, int taps) {
  const float reach = ow_max_i64(length, 16);
  return (coordinate){bounded(row[0]), bounded(row[1]), bounded(row[2]),
                      taps == 4 ? -reach : -(float)FARTHEST,
                      taps == 4 ? 2 * reach : (float)FARTHEST};
}

// The contract refuses a singular matrix, unless it is the inverse already.
static inline mapping mapping_of(const double *m, bool inverse, int height, int width, int taps) {
  const double scale = 1 / (m[0] * m[4] - m[1] * m[3]);
  const double a = m[4] * scale, b = -m[1] * scale, c = -m[3] * scale, d = m[0] * scale;
  const double inverted[] = {a, b, -a * m[2] - b * m[5], c, d, -c * m[2] - d * m[5]};
  const double *rows = inverse ? m : inverted;
  return (mapping){coordinate_of(rows, width, taps), coordinate_of(rows + 3, height, taps)};
}

OW_ANYWHERE float row_start(coordinate axis, float row) { return row * axis.per_row + axis.origin; }

// It is monotonic in the row and in the column, so a rectangle's corners bound its positions.
OW_ANYWHERE float position_of(coordinate axis, float row, float column, int taps) {
  const float start = row_start(axis, row);
  const float at =
      taps == 4 ? column * axis.per_column + start : fmaf(column, axis.per_column, start);
  const float raised = at > axis.low ? at : axis.low;
  return raised < axis.high ? raised : axis.high;
}

OW_ANYWHERE int first_tap(float position, int taps) {
  return taps == 1 ? (int)rintf(position) : (int)floorf(position) - (taps == 4);
}

OW_ANYWHERE bool misses(int first, int last, int length) { return last < 0 || first >= length; }

#endif
