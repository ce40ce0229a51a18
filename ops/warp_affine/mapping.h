// Where in the source a pixel of the result lies, on both devices. Each operation is rounded as in
// OpenCV's vector loops, so that a tie falls on the same side.
#ifndef OPS_WARP_AFFINE_MAPPING_H_
#define OPS_WARP_AFFINE_MAPPING_H_

#include "taps.h"

// One coordinate of the source, from the result's column and row.
typedef struct {
  float per_column, per_row, origin;
  reach limits;
} coordinate;

typedef struct {
  coordinate x, y;
} mapping;

// The inverse of a matrix that is nearly singular may overflow. With entries of this size at most,
// no position does.
static inline float bounded(double entry) { return fmin(fmax(entry, -0x1p100), 0x1p100); }

static inline coordinate coordinate_of(const double *row, int length, int taps) {
  return (coordinate){bounded(row[0]), bounded(row[1]), bounded(row[2]), reach_of(length, taps)};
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
  return within_reach(at, axis.limits);
}

#endif
