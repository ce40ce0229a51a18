// Orthogonal polynomials of degree n, by their recurrences.
//
// They run at the tensor's precision, so that they overflow where eager's do. This file includes
// itself once for each.
#ifndef OPWRIGHT_ROUTINES_POLYNOMIALS_H_
#define OPWRIGHT_ROUTINES_POLYNOMIALS_H_

#include "opwright/routines/scalar.h"

// `step` gives degree k + 1 from `now` and `before`. Once it has overflowed to NaN, it stays there.
#define OW_RECURRENCE(first, step)                \
  if (n < 1) return n == 0;                       \
  OW_REAL before = 1, now = first;                \
  for (int64_t k = 1; k < n && now == now; k++) { \
    const OW_REAL next = step;                    \
    before = now, now = next;                     \
  }                                               \
  return now

#define OW_REAL float
#define OW_AT(name) name##_f32
#include "opwright/routines/polynomials.h"
#undef OW_REAL
#undef OW_AT
#define OW_REAL double
#define OW_AT(name) name##_f64
#include "opwright/routines/polynomials.h"
#undef OW_REAL
#undef OW_AT
#undef OW_RECURRENCE
#elif defined(OW_REAL)

// The four kinds differ in the polynomial of degree 1.
static inline OW_REAL OW_AT(ow_chebyshev)(OW_REAL x, OW_REAL degree, OW_REAL linear) {
  const int64_t n = ow_to_int64(degree);
  if (n > 8 && fabs(x) <= 1) {
    // In closed form: cos(n t) + (linear - x) sin(n t) / sin(t), where x = cos(t).
    const double t = acos(x), sign = x < 0 && n % 2 ? -1 : 1;
    if (fabs(x) == 1) return sign * (1 + (linear - x) * x * n);
    return cos(n * t) + ((double)linear - x) * sin(n * t) / sin(t);
  }
  OW_RECURRENCE(linear, (x + x) * now - before);
}

// Beyond this degree eager gives NaN.
#define OW_HERMITE_LIMIT (sizeof(OW_REAL) == 4 ? 128 : 512)

static inline OW_REAL OW_AT(ow_hermite_h)(OW_REAL x, OW_REAL degree) {
  const int64_t n = ow_to_int64(degree);
  if (n > OW_HERMITE_LIMIT) return NAN;
  OW_RECURRENCE(x + x, (x + x) * now - 2 * k * before);
}

static inline OW_REAL OW_AT(ow_hermite_he)(OW_REAL x, OW_REAL degree) {
  const int64_t n = ow_to_int64(degree);
  if (n > OW_HERMITE_LIMIT) return NAN;
  OW_RECURRENCE(x, x * now - k * before);
}

static inline OW_REAL OW_AT(ow_laguerre)(OW_REAL x, OW_REAL degree) {
  const int64_t n = ow_to_int64(degree);
  if (x == 0) return n >= 0;
  OW_RECURRENCE(1 - x, ((2 * k + (1 - x)) * now - k * before) / (k + 1));
}

static inline OW_REAL OW_AT(ow_legendre)(OW_REAL x, OW_REAL degree) {
  const int64_t n = ow_to_int64(degree);
  if (fabs(x) == 1 && n >= 0) return n % 2 ? x : 1;
  OW_RECURRENCE(x, ((2 * k + 1) * x * now - k * before) / (k + 1));
}

#endif
