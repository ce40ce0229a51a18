// The matrix as OpenCV applies it, for both devices. It rounds in one of three ways.
#ifndef OPS_COLOR_MATRIX_WEIGHTS_H_
#define OPS_COLOR_MATRIX_WEIGHTS_H_

enum { OFFSET = 4 };

// What the matrix lacks is zero.
typedef struct {
  float of[4][OFFSET + 1];
  bool is_diagonal, is_fixed;
} weights;

// From three uint8 channels to three, OpenCV computes in integers with 10 bits of fraction, unless
// the matrix is diagonal or too large. Floats hold those sums exactly.
OW_KERNEL weights classified(weights given, int rows, int channels, int size) {
  given.is_diagonal = rows == channels;
  UNROLLED(r, 4) {
    UNROLLED(c, 4) given.is_diagonal &= c == r || fabsf(given.of[r][c]) <= 0x1p-23f;
  }
  if (size > 1 || rows != 3 || channels != 3 || given.is_diagonal) return given;
  weights fixed = given;
  fixed.is_fixed = true;
  UNROLLED(r, 3) {
    UNROLLED(c, OFFSET + 1) {
      const float weight = given.of[r][c], steps = rintf(weight * 1024);
      fixed.is_fixed &= fabsf(weight) < (c == OFFSET ? 32 * 256 : 32);
      fixed.of[r][c] = (c == OFFSET ? steps + 512 : fminf(steps, INT16_MAX)) / 1024;
    }
  }
  return fixed.is_fixed ? fixed : given;
}

OW_KERNEL result_pixel fixed_point_product(pixel p, const weights *w) {
  result_pixel result = {0};
  UNROLLED(r, 3) {
    real sum = splat(w->of[r][OFFSET]);
    UNROLLED(c, 3) sum = ow_fma(p.of[c], splat(w->of[r][c]), sum);
    result.of[r] = truncated(sum);
  }
  return result;
}

// A row's result, if channel `c` is its only term.
OW_KERNEL integer scaled(real v, const float *row, int c, int size) {
  return as_result(ow_fma(v, splat(row[c]), splat(row[OFFSET])), size);
}

// Any other row's. The order of the roundings is that of OpenCV's x86 build.
OW_KERNEL integer weighted_sum(pixel p, int channels, const float *row, int size) {
  if (channels == 1) return scaled(p.of[0], row, 0, size);
  real sum = ow_fma(p.of[0], splat(row[0]), p.of[1] * row[1]);
  sum = ow_fma(p.of[2], splat(row[2]), sum);
  if (channels == 4) sum = ow_fma(p.of[3], splat(row[3]), sum);
  return as_result(sum + row[OFFSET], size);
}

OW_KERNEL result_pixel product(pixel p, int channels, const weights *w, int rows, int size) {
  result_pixel result = {0};
  UNROLLED(r, rows) result.of[r] = weighted_sum(p, channels, w->of[r], size);
  return result;
}

#endif
