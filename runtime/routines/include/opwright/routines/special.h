// Special functions, in double, with torch's values at poles and outside their domains.
#ifndef OPWRIGHT_ROUTINES_SPECIAL_H_
#define OPWRIGHT_ROUTINES_SPECIAL_H_

#include <float.h>

#include "opwright/routines/scalar.h"

// exp(x^2) erfc(x). From 25 on, where erfc nears underflow, it is the asymptotic series.
static inline double ow_scalar_erfcx(double x) {
  if (x < -27) return INFINITY;
  if (x < 25) return exp(x * x) * (1 + fma(x, x, -(x * x))) * erfc(x);
  double sum = 1;
  for (int k = 8; k > 0; k--) sum = 1 - sum * (k - 0.5) / (x * x);
  return sum * (M_2_SQRTPI / 2) / x;
}

static inline double ow_scalar_log_ndtr(double x) {
  const double t = x * M_SQRT1_2;
  return x < -1 ? log(ow_scalar_erfcx(-t) / 2) - t * t : log1p(-erfc(t) / 2);
}

// The x with erf(x) = y, for y in [0, 1]. `rest` is 1 - y, which has the digits where y is near 1.
static inline double ow_invert_erf(double y, double rest) {
  if (!(rest > 0)) return rest == 0 ? INFINITY : NAN;
  // Winitzki's approximation is within 0.4%, and each of Newton's steps squares that.
  const double w = y < 0.5 ? -log1p(-y * y) : -log(rest * (1 + y));
  const double a = 0.147, b = M_2_PI / a - w / 2, root = sqrt(b * b + w / a);
  double x = y < 0x1p-30 ? y / M_2_SQRTPI : sqrt(b > 0 ? w / a / (root + b) : root - b);
  for (int step = 0; step < 3; step++) {
    if (y < 0.5) {
      x -= (erf(x) - y) * exp(x * x) / M_2_SQRTPI;
    } else {
      const double scaled = ow_scalar_erfcx(x);
      x += (log(scaled) - x * x - log(rest)) * scaled / M_2_SQRTPI;
    }
  }
  return x;
}

static inline double ow_scalar_erfinv(double y) {
  return copysign(ow_invert_erf(fabs(y), 1 - fabs(y)), y);
}

static inline double ow_scalar_ndtri(double p) {
  const double rest = 2 * (p < 0.5 ? p : 1 - p);
  return copysign(M_SQRT2 * ow_invert_erf(1 - rest, rest), p - 0.5);
}

// B2, B4, ..., B20.
static const double ow_bernoulli[] = {1. / 6,       -1. / 30,      1. / 42, -1. / 30,
                                      5. / 66,      -691. / 2730,  7. / 6,  -3617. / 510,
                                      43867. / 798, -174611. / 330};

// By reflection and recurrence to 10 or more, and there by Stirling's series.
static inline double ow_scalar_digamma(double x) {
  if (x == 0) return copysign(INFINITY, -x);
  double sum = 0, tail = 0;
  if (x < 0) {
    if (x == floor(x)) return NAN;
    sum = -M_PI / tan(M_PI * (x - rint(x)));
    x = 1 - x;
  }
  for (; x < 10; x++) sum -= 1 / x;
  for (int k = 8; k > 0; k--) tail = (tail + ow_bernoulli[k - 1] / (2 * k)) / (x * x);
  return sum + log(x) - 0.5 / x - tail;
}

// Hurwitz's: the sum of (q + k)^-s over k from 0, with its tail by Euler and Maclaurin.
static inline double ow_scalar_zeta(double s, double q) {
  if (s <= 1) return s == 1 ? INFINITY : NAN;
  if (q <= 0 && (q == floor(q) || s != floor(s))) return q == floor(q) ? INFINITY : NAN;
  double sum = 0;
  if (q < -20) {
    // The terms below -20 are those of two sums with positive q.
    const double near = q + floor(-q) - 19;
    sum = pow(-1, s) * (ow_scalar_zeta(s, 1 - near) - ow_scalar_zeta(s, 1 - q));
    q = near;
  }
  for (int k = 0; k < 10 || q < 12; k++, q++) sum += pow(q, -s);
  const double next = pow(q, -s);
  sum += pow(q, 1 - s) / (s - 1) + next / 2;
  double factor = next * s / (2 * q);
  for (int k = 1; k <= 10 && fabs(factor) > DBL_EPSILON * fabs(sum); k++) {
    sum += ow_bernoulli[k - 1] * factor;
    factor *= (s + 2 * k - 1) / q * (s + 2 * k) / q / ((2 * k + 1) * (2 * k + 2));
  }
  return sum;
}

// The regularised incomplete gamma function: the integral above x if `is_upper`, else that below.
static inline double ow_incomplete_gamma(double a, double x, bool is_upper) {
  if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (a == x && isinf(a))) return NAN;
  if (x == 0 || isinf(a)) return is_upper;
  if (a == 0 || isinf(x)) return !is_upper;
  if (isnan(a) || isnan(x)) return NAN;
  if (a > 1e5) {
    // The first term of Temme's uniform expansion. The next is a^-1.5 / 1350 at most.
    const double u = (x - a) / a, sign = is_upper ? 1 : -1;
    const bool is_near = fabs(u) < 1e-3;
    const double excess =
        is_near ? u * u * (1. / 2 - u * (1. / 3 - u * (1. / 4 - u / 5))) : u - log1p(u);
    const double eta = copysign(sqrt(2 * excess), u);
    const double first = is_near ? eta / 12 - 1. / 3 : 1 / u - 1 / eta;
    return erfc(sign * eta * sqrt(a / 2)) / 2 +
           sign * first * exp(-a * excess) / sqrt(2 * M_PI * a);
  }
  const double log_scale = a * log(x) - x - ow_scalar_lgamma(a + 1);
  if (x < a + 1) {
    double rest = 0;
    for (double k = 1, term = 1; term > DBL_EPSILON / 4 * rest; k++) rest += term *= x / (a + k);
    return is_upper ? -expm1(log_scale + log1p(rest)) : exp(log_scale) * (1 + rest);
  }
  // Legendre's continued fraction, by Lentz's method.
  double b = x + 1 - a, c = INFINITY, d = 1 / b, fraction = d;
  for (double k = 1; k < 2000; k++) {
    b += 2;
    c = b - k * (k - a) / c;
    d = 1 / (b - k * (k - a) * d);
    fraction *= c * d;
    if (fabs(c * d - 1) <= DBL_EPSILON) break;
  }
  const double upper = exp(log_scale) * a * fraction;
  return is_upper ? upper : 1 - upper;
}

static inline double ow_scalar_igamma(double a, double x) {
  return ow_incomplete_gamma(a, x, false);
}
static inline double ow_scalar_igammac(double a, double x) {
  return ow_incomplete_gamma(a, x, true);
}

#endif
