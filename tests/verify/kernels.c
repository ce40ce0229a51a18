// Kernels over rows of floats. Each has a switch for its planted bug.
#include <math.h>
#include <stdint.h>

void relu(const float *x, float *y, int64_t n, int bug) {
  const int64_t end = bug == 1   ? n / 8 * 8
                      : bug == 2 ? (n + 7) / 8 * 8
                      : bug == 3 ? (uint16_t)n
                                 : n;
  for (int64_t k = 0; k < end; k++) {
    const float own = x[k < n ? k : 0];
    y[k] = own < 0 ? 0 : own;
  }
}

void row_sum(const float *x, float *y, int64_t rows, int64_t n, int bug) {
  for (int64_t r = 0; r < rows; r++) {
    float sum = bug == 1 ? y[r] : 0;
    for (int64_t k = 0; k < (bug == 2 ? (n + 3) / 4 * 4 : n); k++) {
      const float term = ((const volatile float *)x)[r * n + k];
      sum += k < n ? term : 0;
    }
    y[r] = sum;
  }
}

void matmul(const float *a, const float *b, float *c, int64_t m, int64_t depth, int64_t n,
            int bug) {
  for (int64_t at = 0; at < m * n; at++) {
    c[at] = 0;
    for (int64_t k = 0; k < depth; k++)
      c[at] += a[at / n * (bug ? n : depth) + k] * b[k * n + at % n];
  }
}
