// Factorisations of one row-major matrix, in double, with LAPACK's conventions.
#ifndef OPWRIGHT_ROUTINES_DENSE_H_
#define OPWRIGHT_ROUTINES_DENSE_H_

#include "opwright/routines/kernel.h"
#include "opwright/routines/long_loops.h"

static inline void ow_copy_doubles(double *to, const double *from, int64_t count) {
  if (count) memcpy(to, from, count * sizeof *to);
}

static inline void ow_add_multiple(double *y, double scale, const double *x, int64_t count) {
  OW_EACH_VECTOR(i, n, OW_LANES_F64, 0, count, {
    ow_store_f64(y + i, n, ow_load_f64(y + i, n) + scale * ow_load_f64(x + i, n));
  });
}

static inline double ow_dot(const double *x, const double *y, int64_t count) {
  ow_parts_f64 sum = ow_parts_of_f64(0);
  OW_EACH_VECTOR(i, n, OW_LANES_F64, 0, count, {
    ow_rotate_f64(&sum, n, sum.at[0] + ow_load_f64(x + i, n) * ow_load_f64(y + i, n));
  });
  return ow_fold_sum_f64(sum);
}

// The largest magnitude, or NaN.
static inline double ow_largest(const double *x, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; i++) largest = ow_scalar_max_f64(largest, fabs(x[i]));
  return largest;
}

static inline void ow_refuse_non_finite(void) {
  ow_raise(OW_LINALG_ERROR,
           "the matrix has non-finite values, and only a finite one can be factored");
}

// The power of two that brings the largest element to about 1, so that squares are in range.
static inline double ow_balance(const double *x, int64_t count) {
  const double largest = ow_largest(x, count);
  return isnormal(largest) ? ldexp(1, -ilogb(largest)) : 1;
}

static inline double ow_length(const double *x, int64_t count) {
  const double scale = ow_balance(x, count);
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += x[i] * scale * (x[i] * scale);
  return sqrt(sum) / scale;
}

// Solves a x = b, where b is n by k. Only one triangle of `a` is read.
static inline void ow_dense_substitute(const double *a, const double *b, double *x, int64_t n,
                                       int64_t k, bool is_upper, bool is_unit) {
  ow_copy_doubles(x, b, n * k);
  for (int64_t done = 0; done < n; done++) {
    ow_check_turn(done, n * k);
    const int64_t i = is_upper ? n - 1 - done : done, first = is_upper ? i + 1 : 0;
    if (k == 1) x[i] -= ow_dot(a + i * n + first, x + first, done);
    for (int64_t j = first; j < first + done && k > 1; j++) {
      ow_add_multiple(x + i * k, -a[i * n + j], x + j * k, k);
    }
    for (int64_t j = 0; j < k && !is_unit; j++) x[i * k + j] /= a[i * n + i];
  }
}

// `info` is the order of the first leading minor that is not positive, or 0.
static inline void ow_dense_cholesky(const double *a, double *lower, int32_t *info, int64_t n) {
  *info = 0;
  for (int64_t i = 0; i < n; i++) {
    ow_check_turn(i, n * n);
    for (int64_t j = 0; j < n; j++) {
      double *const entry = lower + i * n + j;
      *entry = j > i ? 0 : a[i * n + j];
      if (j > i || (*info && j >= *info - 1)) continue;
      *entry -= ow_dot(lower + i * n, lower + j * n, j);
      if (j < i) {
        *entry /= lower[j * n + j];
      } else if (*entry > 0) {
        *entry = sqrt(*entry);
      } else {
        *info = i + 1;
      }
    }
  }
}

// Row i is exchanged with row pivots[i] - 1. `info` numbers the first zero on the diagonal, or is
// 0.
static inline void ow_dense_lu(const double *a, double *lu, int32_t *pivots, int32_t *info,
                               int64_t m, int64_t n) {
  ow_copy_doubles(lu, a, m * n);
  *info = 0;
  for (int64_t k = 0; k < m && k < n; k++) {
    ow_check_turn(k, m * n);
    double *const top = lu + k * n, *best = top;
    for (int64_t i = k + 1; i < m; i++) {
      if (fabs(lu[i * n + k]) > fabs(best[k])) best = lu + i * n;
    }
    pivots[k] = (best - lu) / n + 1;
    for (int64_t j = 0; j < n; j++) {
      const double held = top[j];
      top[j] = best[j], best[j] = held;
    }
    if (top[k] == 0 && !*info) *info = k + 1;
    for (int64_t i = k + 1; i < m; i++) {
      double *const row = lu + i * n;
      if (top[k] != 0) row[k] /= top[k];
      ow_add_multiple(row + k + 1, -row[k], top + k + 1, n - k - 1);
    }
  }
}

// For each of the m rows after the exchanges, where it was before them.
static inline void ow_dense_row_order(const int32_t *pivots, int64_t *rows, int64_t m, int64_t k) {
  for (int64_t i = 0; i < m; i++) rows[i] = i;
  for (int64_t i = 0; i < k; i++) {
    if (pivots[i] < 1 || pivots[i] > m) {
      ow_raise(OW_RUNTIME_ERROR, "a pivot is %d; pivots count rows, from 1 to %lld", pivots[i],
               (long long)m);
    }
    const int64_t held = rows[i];
    rows[i] = rows[pivots[i] - 1], rows[pivots[i] - 1] = held;
  }
}

// x becomes (1 - tau v v') x. The first element of v is 1, whatever is stored there. As in LAPACK,
// zeros at the end of v leave their elements alone, even beside an infinity.
static inline void ow_reflect(double *x, const double *v, double tau, int64_t count) {
  if (tau == 0) return;
  while (count > 1 && v[count - 1] == 0) count--;
  const double along = tau * (*x + ow_dot(v + 1, x + 1, count - 1));
  *x -= along;
  ow_add_multiple(x + 1, -along, v + 1, count - 1);
}

// Householder's QR of n columns, each m consecutive numbers. A column's reflector replaces its
// zeros.
static inline void ow_dense_qr(const double *columns, double *packed, double *tau, int64_t m,
                               int64_t n) {
  if (!isfinite(ow_largest(columns, m * n))) ow_refuse_non_finite();
  ow_copy_doubles(packed, columns, m * n);
  for (int64_t k = 0; k < m && k < n; k++) {
    ow_check_turn(k, m * n);
    double *const v = packed + k * m + k;
    const double below = ow_length(v + 1, m - k - 1), beta = hypot(*v, below) * (*v < 0 ? 1 : -1);
    tau[k] = below == 0 ? 0 : (beta - *v) / beta;
    if (below == 0) continue;
    for (int64_t i = 1; i < m - k; i++) v[i] /= *v - beta;
    *v = beta;
    for (int64_t j = k + 1; j < n; j++) ow_reflect(packed + j * m + k, v, tau[k], m - k);
  }
}

// The first n columns of the product of k reflectors. No reflector changes a column before its own.
static inline void ow_dense_expand(const double *packed, const double *tau, double *result,
                                   int64_t m, int64_t n, int64_t k) {
  for (int64_t j = 0; j < n; j++) {
    double *const column = result + j * m;
    for (int64_t i = 0; i < m; i++) column[i] = j < k && i > j ? -tau[j] * packed[j * m + i] : 0;
    column[j] = j < k ? 1 - tau[j] : 1;
    for (int64_t i = ow_min_i64(j, k) - 1; i >= 0; i--) {
      ow_reflect(column + i, packed + i * m + i, tau[i], m - i);
    }
  }
}

// Multiplies n columns by the product of k reflectors, or by its transpose.
static inline void ow_dense_reflect(const double *packed, const double *tau, const double *columns,
                                    double *result, int64_t m, int64_t n, int64_t k,
                                    bool is_transposed) {
  ow_copy_doubles(result, columns, m * n);
  for (int64_t j = 0; j < n; j++) {
    ow_check_turn(j, m * k);
    for (int64_t turn = 0; turn < k; turn++) {
      const int64_t i = is_transposed ? turn : k - 1 - turn;
      ow_reflect(result + j * m + i, packed + i * m + i, tau[i], m - i);
    }
  }
}

#endif
