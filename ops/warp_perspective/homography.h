// The matrix from the result to the source, on both devices, rounded as in OpenCV's vector loops.
#ifndef OPS_WARP_PERSPECTIVE_HOMOGRAPHY_H_
#define OPS_WARP_PERSPECTIVE_HOMOGRAPHY_H_

#include "ops/warp_affine/taps.h"

typedef struct {
  // They give x, y and their divisor, from (column, row, 1).
  float rows[3][3];
  bool in_double;  // for bicubic, whose positions are rounded to float32 only at the end
} homography;

// Of a 3 x 3 matrix. Taking rows and columns in a cycle gives it its sign.
static inline double cofactor(const double *m, int row, int column) {
  const double *upper = m + (row + 1) % 3 * 3, *lower = m + (row + 2) % 3 * 3;
  const int left = (column + 1) % 3, right = (column + 2) % 3;
  return upper[left] * lower[right] - upper[right] * lower[left];
}

// The contract refuses a singular matrix, unless it is the inverse already.
static inline homography homography_of(const double *m, bool inverse, int taps) {
  const double scale =
      1 / (m[0] * cofactor(m, 0, 0) + m[1] * cofactor(m, 0, 1) + m[2] * cofactor(m, 0, 2));
  homography h;
  for (int k = 0; k < 9; k++)
    h.rows[k / 3][k % 3] = inverse ? m[k] : cofactor(m, k % 3, k / 3) * scale;
  h.in_double = taps == 4;
  return h;
}

OW_ANYWHERE float at_first_column(const float *entries, float row) {
  return row * entries[1] + entries[2];
}

#endif
