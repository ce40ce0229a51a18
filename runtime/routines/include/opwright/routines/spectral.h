// Singular values, symmetric eigenvalues and the exponential of one row-major matrix, in double.
#ifndef OPWRIGHT_ROUTINES_SPECTRAL_H_
#define OPWRIGHT_ROUTINES_SPECTRAL_H_

#include <float.h>

#include "opwright/routines/dense.h"

#define OW_MOST_SWEEPS 60  // Jacobi's method takes about 10

// Copies a matrix, brought near 1, and returns the factor.
static inline double ow_copy_balanced(double *to, const double *from, int64_t count) {
  const double scale = ow_balance(from, count);
  for (int64_t i = 0; i < count; i++) to[i] = from[i] * scale;
  return scale;
}

// The tangent of the smaller angle that makes [[a, between], [between, b]] diagonal.
static inline double ow_jacobi_tangent(double a, double between, double b) {
  const double cotangent = (b - a) / (2 * between);
  return copysign(1, cotangent) / (fabs(cotangent) + hypot(1, cotangent));
}

static inline void ow_turn(double *x, double *y, double tangent, int64_t count) {
  const double c = 1 / sqrt(1 + tangent * tangent), s = tangent * c;
  OW_EACH_VECTOR(i, n, OW_LANES_F64, 0, count, {
    const ow_vf64 p = ow_load_f64(x + i, n);
    const ow_vf64 q = ow_load_f64(y + i, n);
    ow_store_f64(x + i, n, c * p - s * q);
    ow_store_f64(y + i, n, s * p + c * q);
  });
}

// a = left' diag(values) right, where a is m by n and m <= n. The values are in no order. Pairs of
// rows are turned until all are orthogonal, which is Hestenes's method. As in eager, NaN is an
// error, and an infinity makes everything NaN.
static inline void ow_dense_svd(const double *a, double *left, double *values, double *right,
                                int64_t m, int64_t n) {
  const double largest = ow_largest(a, m * n);
  if (isnan(largest)) ow_refuse_non_finite();
  if (isinf(largest)) {
    for (int64_t i = 0; i < m * n; i++) right[i] = left[i % (m * m)] = values[i % m] = NAN;
    return;
  }
  const double scale = ow_copy_balanced(right, a, m * n);
  for (int64_t i = 0; i < m * m; i++) left[i] = i % (m + 1) == 0;
  for (int sweep = 0, has_turned = 1; has_turned && sweep < OW_MOST_SWEEPS; sweep++) {
    has_turned = 0;
    for (int64_t i = 0; i < m; i++) {
      ow_check_turn(i, n * n);
      for (int64_t j = i + 1; j < m; j++) {
        double *const x = right + i * n, *const y = right + j * n;
        const double xx = ow_dot(x, x, n), xy = ow_dot(x, y, n), yy = ow_dot(y, y, n);
        if (xx * yy == 0 || xy * xy <= n * DBL_EPSILON * DBL_EPSILON * xx * yy) continue;
        const double tangent = ow_jacobi_tangent(xx, xy, yy);
        ow_turn(x, y, tangent, n);
        ow_turn(left + i * m, left + j * m, tangent, m);
        has_turned = 1;
      }
    }
  }
  for (int64_t i = 0; i < m; i++) {
    const double length = ow_length(right + i * n, n);
    for (int64_t j = 0; j < n && length; j++) right[i * n + j] /= length;
    values[i] = length / scale;
  }
}

// Turns a symmetric matrix until it is diagonal. LAPACK iterates from order 3 on, and then fails on
// NaN, or on an infinity off the diagonal.
static inline void ow_dense_diagonalise(const double *given, double *a, int64_t n) {
  if (n > 1 && !isfinite(ow_largest(given, n * n))) {
    for (int64_t i = 0; i < n * n; i++) {
      if (n > 2 && (isnan(given[i]) || (isinf(given[i]) && i % (n + 1)))) ow_refuse_non_finite();
      a[i] = NAN;
    }
    return;
  }
  const double scale = ow_copy_balanced(a, given, n * n);
  for (int sweep = 0, has_turned = 1; has_turned && sweep < OW_MOST_SWEEPS; sweep++) {
    has_turned = 0;
    for (int64_t i = 0; i < n; i++) {
      ow_check_turn(i, n * n);
      for (int64_t j = i + 1; j < n; j++) {
        double *const x = a + i * n, *const y = a + j * n;
        const double first = x[i], between = x[j], second = y[j];
        if (fabs(between) * n <= DBL_EPSILON) continue;
        const double tangent = ow_jacobi_tangent(first, between, second);
        ow_turn(x, y, tangent, n);
        x[i] = first - tangent * between, y[j] = second + tangent * between, x[j] = y[i] = 0;
        for (int64_t k = 0; k < n; k++) a[k * n + i] = x[k], a[k * n + j] = y[k];
        has_turned = 1;
      }
    }
  }
  for (int64_t i = 0; i < n; i++) a[i * n + i] /= scale;
}

// result = a b scale + diagonal; `spare` is as large, and `result` may be `a` or `b`.
static inline void ow_multiply_square(double *result, double *spare, const double *a,
                                      const double *b, double scale, double diagonal, int64_t n) {
  for (int64_t i = 0; i < n; i++) {
    ow_check_turn(i, n * n);
    for (int64_t j = 0; j < n; j++) spare[i * n + j] = i == j ? diagonal : 0;
    for (int64_t j = 0; j < n; j++) {
      ow_add_multiple(spare + i * n, a[i * n + j] * scale, b + j * n, n);
    }
  }
  ow_copy_doubles(result, spare, n * n);
}

// Taylor's series of a / 2^k, whose norm is below 1, and then k squarings.
static inline void ow_dense_exp(const double *a, double *result, double *spare, int64_t n) {
  double norm = 0;
  for (int64_t i = 0; i < n; i++) {
    double sum = 0;
    for (int64_t j = 0; j < n; j++) sum += fabs(a[i * n + j]);
    norm = ow_scalar_max_f64(norm, sum);
  }
  for (int64_t i = 0; i < n * n; i++) result[i] = isfinite(norm) ? i % (n + 1) == 0 : NAN;
  if (!isfinite(norm)) return;
  const int halvings = norm < 1 ? 0 : ilogb(norm) + 1;
  for (int k = 18; k > 0; k--) {
    ow_multiply_square(result, spare, a, result, ldexp(1, -halvings) / k, 1, n);
  }
  for (int k = 0; k < halvings; k++) ow_multiply_square(result, spare, result, result, 1, 0, n);
}

#endif
