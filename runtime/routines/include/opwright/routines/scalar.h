// Scalar operations with torch's rules, and with no undefined behaviour for any operand.
#ifndef OPWRIGHT_ROUTINES_SCALAR_H_
#define OPWRIGHT_ROUTINES_SCALAR_H_

#include "opwright/routines/arguments.h"

#define OW_WRAPPING(a, sign, b) ((uint64_t)(a)sign(uint64_t)(b))
#define OW_INTEGER(name, type) \
  _Generic((type)0, uint64_t: ow_unsigned_##name, default: ow_signed_##name)
#define OW_BITCAST(to, from, x) \
  ((union {                     \
     from given;                \
     to wanted;                 \
   }){x}                        \
       .wanted)

static inline void ow_check_divisor(uint64_t b) {
  if (!b) ow_raise(OW_RUNTIME_ERROR, "ZeroDivisionError");
}

static inline uint64_t ow_unsigned_trunc_div(uint64_t a, uint64_t b) {
  ow_check_divisor(b);
  return a / b;
}
static inline uint64_t ow_unsigned_fmod(uint64_t a, uint64_t b) {
  ow_check_divisor(b);
  return a % b;
}
#define ow_unsigned_floor_div ow_unsigned_trunc_div
#define ow_unsigned_remainder ow_unsigned_fmod

// The least integer over -1 wraps around, where the processor would trap.
static inline int64_t ow_signed_trunc_div(int64_t a, int64_t b) {
  ow_check_divisor(b);
  return b == -1 ? (int64_t)OW_WRAPPING(0, -, a) : a / b;
}
static inline int64_t ow_signed_fmod(int64_t a, int64_t b) {
  ow_check_divisor(b);
  return b == -1 ? 0 : a % b;
}
static inline int64_t ow_signed_floor_div(int64_t a, int64_t b) {
  return ow_signed_trunc_div(a, b) - (ow_signed_fmod(a, b) != 0 && (a < 0) != (b < 0));
}
static inline int64_t ow_signed_remainder(int64_t a, int64_t b) {
  const int64_t rest = ow_signed_fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline uint64_t ow_unsigned_abs(uint64_t a) { return a; }
static inline uint64_t ow_signed_abs(int64_t a) { return a < 0 ? OW_WRAPPING(0, -, a) : a; }
static inline uint64_t ow_unsigned_max(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t ow_unsigned_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
#define ow_signed_max ow_max_i64
#define ow_signed_min ow_min_i64

static inline uint64_t ow_unsigned_pow(uint64_t a, uint64_t b) {
  uint64_t power = 1;
  for (; b; b >>= 1, a *= a) power *= b & 1 ? a : 1;
  return power;
}
static inline int64_t ow_signed_pow(int64_t a, int64_t b) {
  return b >= 0 || a == 1 || a == -1 ? (int64_t)ow_unsigned_pow(a, b) : 0;
}

static inline uint64_t ow_unsigned_gcd(uint64_t a, uint64_t b) {
  for (uint64_t rest; a; b = a, a = rest) rest = b % a;
  return b;
}
static inline uint64_t ow_signed_gcd(int64_t a, int64_t b) {
  return ow_unsigned_gcd(ow_signed_abs(a), ow_signed_abs(b));
}

// A count that is negative, or the width or more, shifts every bit out.
static inline uint64_t ow_shift_left(uint64_t a, uint64_t count, size_t bytes) {
  return count < 8 * bytes ? a << count : 0;
}
static inline uint64_t ow_unsigned_shift_right(uint64_t a, uint64_t count) {
  return count < 64 ? a >> count : 0;
}
static inline int64_t ow_signed_shift_right(int64_t a, uint64_t count) {
  return a >> (count < 63 ? count : 63);
}

// NaN, and whatever is out of range, gives the least integer, as torch does on x86.
static inline int32_t ow_to_int32(double x) { return fabs(x) < 0x1p31 ? (int32_t)x : INT32_MIN; }
static inline int64_t ow_to_int64(double x) { return fabs(x) < 0x1p63 ? (int64_t)x : INT64_MIN; }
static inline uint64_t ow_to_uint64(double x) {
  return x >= 0x1p63 && x < 0x1p64 ? (uint64_t)x : (uint64_t)ow_to_int64(x);
}

// Floor division goes by the exact remainder, so that 1.0 // 0.1 is 9.
#define OW_SCALAR_RULES(real, p, f)                                                        \
  static inline real ow_scalar_max_##p(real a, real b) { return b > a || b != b ? b : a; } \
  static inline real ow_scalar_min_##p(real a, real b) { return b < a || b != b ? b : a; } \
  static inline real ow_scalar_fmod_##p(real a, real b) { return fmod##f(a, b); }          \
  static inline real ow_scalar_trunc_div_##p(real a, real b) { return trunc##f(a / b); }   \
  static inline real ow_scalar_remainder_##p(real a, real b) {                             \
    const real rest = fmod##f(a, b);                                                       \
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;                           \
  }                                                                                        \
  static inline real ow_scalar_floor_div_##p(real a, real b) {                             \
    if (b == 0) return a / b;                                                              \
    const real rest = fmod##f(a, b);                                                       \
    const real near = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));               \
    const real whole = floor##f(near);                                                     \
    return near == 0 ? copysign##f(0, a / b) : whole + (near - whole > (real)0.5);         \
  }
OW_SCALAR_RULES(float, f32, f)
OW_SCALAR_RULES(double, f64, )

static inline double ow_scalar_sigmoid(double x) { return 1 / (1 + exp(-x)); }
static inline double ow_scalar_silu(double x) { return x / (1 + exp(-x)); }
static inline double ow_scalar_normal_cdf(double x) { return erfc(x * -M_SQRT1_2) / 2; }
static inline double ow_scalar_gelu(double x) { return x * ow_scalar_normal_cdf(x); }
static inline double ow_scalar_gelu_tanh(double x) {
  return x * ow_scalar_sigmoid(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x));
}
// lgamma itself writes a global.
static inline double ow_scalar_lgamma(double x) { return lgamma_r(x, &(int){0}); }

#endif
