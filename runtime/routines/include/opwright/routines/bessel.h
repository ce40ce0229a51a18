// Modified Bessel functions without their exponential factor, and Airy's function, in double.
#ifndef OPWRIGHT_ROUTINES_BESSEL_H_
#define OPWRIGHT_ROUTINES_BESSEL_H_

#include <float.h>

#include "opwright/routines/scalar.h"

// Term k over term k - 1 of Hankel's expansions for large x, but for its sign.
static inline double ow_hankel_ratio(double order, int k, double x) {
  return (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
}

// exp(-x) I(x), for an order of 0 or 1 and x from 0.
static inline double ow_scaled_bessel_i(int order, double x) {
  double sum = 1, term = 1;
  for (int k = 1; fabs(term) > DBL_EPSILON / 4 * sum; k++) {
    sum += term *= x < 25 ? x * x / (4 * k * (k + order)) : -ow_hankel_ratio(order, k, x);
  }
  return x < 25 ? sum * (order ? x / 2 : 1) * exp(-x) : sum / sqrt(2 * M_PI) / sqrt(x);
}

// exp(x) K(x) is the integral of exp(x - x cosh t) cosh(order t) over t from 0. That falls so fast
// that the trapezoid rule is exact to rounding.
static inline double ow_scaled_bessel_k(double order, double x) {
  if (!(x > 0) || isinf(x)) return x == 0 ? INFINITY : x > 0 ? 0 : NAN;
  if (x < 0x1p-40) return (1 + x) * (order ? 1 / x : M_LN2 - log(x) - 0.5772156649015329);
  const double step = fmin(0.2, 0.5 / sqrt(x));
  double sum = 0.5, term = 1;
  for (int k = 1; term > DBL_EPSILON / 4 * sum; k++) {
    const double half = sinh(k * step / 2);
    sum += term = exp(-2 * (x * half * half)) * cosh(order * k * step);
  }
  return sum * step;
}

static inline double ow_scalar_i0e(double x) { return ow_scaled_bessel_i(0, fabs(x)); }
static inline double ow_scalar_i1e(double x) { return copysign(ow_scaled_bessel_i(1, fabs(x)), x); }
static inline double ow_scalar_k0e(double x) { return ow_scaled_bessel_k(0, x); }
static inline double ow_scalar_k1e(double x) { return ow_scaled_bessel_k(1, x); }

static inline double ow_scalar_airy_ai(double x) {
  if (!isfinite(x)) return NAN;
  const double root = sqrt(fabs(x)), phase = fabs(x) * root * 2 / 3;
  if (x > 2) return root / (M_PI * sqrt(3)) * ow_scaled_bessel_k(1. / 3, phase) * exp(-phase);
  if (x < -7) {
    // Hankel's terms go with the cosine and the sine in turn. At -7 the smallest is the 24th.
    double parts[2] = {1, 0}, term = 1;
    for (int k = 1; k < 24; k++) {
      parts[k % 2] += term *= ow_hankel_ratio(1. / 3, k, phase) * (k % 2 ? -1 : 1);
    }
    return (parts[0] * cos(phase - M_PI_4) + parts[1] * sin(phase - M_PI_4)) / sqrt(M_PI * root);
  }
  // The two power series that solve y'' = x y, from Ai(0) and Ai'(0).
  double even = 1 / (cbrt(9) * tgamma(2. / 3)), odd = -x / (cbrt(3) * tgamma(1. / 3)), sum = 0;
  for (int k = 3; k < 120; k += 3) {
    sum += even + odd;
    even *= x * x * x / (k * (k - 1));
    odd *= x * x * x / (k * (k + 1));
  }
  return sum;
}

#endif
