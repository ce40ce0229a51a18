// The arithmetic of float16, bfloat16 and their pairs. Each operation rounds to the type, as in
// CUDA: float has enough bits that rounding through it changes no sum, product or quotient.
#ifndef OPWRIGHT_EMULATION_HALVES_H_
#define OPWRIGHT_EMULATION_HALVES_H_

#include "cuda_runtime.h"

namespace ow::emulation {

template <class H>
concept Half = requires { typename H::is_half; };
template <class P>
concept Pair = requires { typename P::is_pair; };

// Rounds to odd, so that a further rounding to fewer bits is that of `x` itself.
inline float sticky(double x) {
  const float nearest = x;
  const uint32_t bits = __float_as_uint(nearest);
  if (nearest == x || x != x || bits & 1) return nearest;
  return __uint_as_float(fabs(nearest) < fabs(x) ? bits + 1 : bits - 1);
}

}  // namespace ow::emulation

#define OW_HALF template <ow::emulation::Half H>
#define OW_PAIR template <ow::emulation::Pair P>
#define OW_LIKE(T) std::type_identity_t<T>

#define OW_BINARY(name, pair_name, result)     \
  OW_HALF H name(H first, OW_LIKE(H) second) { \
    const float a = first, b = second;         \
    return H(result);                          \
  }                                            \
  OW_PAIR P pair_name(P a, P b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define OW_OPERATOR(op, name, pair_name)                                      \
  OW_BINARY(name, pair_name, a op b)                                          \
  OW_HALF H operator op(H a, H b) { return name(a, b); }                      \
  OW_PAIR P operator op(P a, P b) { return pair_name(a, b); }                 \
  OW_HALF H &operator op## = (H & a, OW_LIKE(H) b) { return a = name(a, b); } \
  OW_PAIR P &operator op## = (P & a, P b) { return a = pair_name(a, b); }
OW_OPERATOR(+, __hadd, __hadd2)
OW_OPERATOR(-, __hsub, __hsub2)
OW_OPERATOR(*, __hmul, __hmul2)
OW_OPERATOR(/, __hdiv, __h2div)
OW_BINARY(__hadd_rn, __hadd2_rn, a + b)
OW_BINARY(__hsub_rn, __hsub2_rn, a - b)
OW_BINARY(__hmul_rn, __hmul2_rn, (a * b))
OW_BINARY(__hadd_sat, __hadd2_sat, __saturatef(a + b))
OW_BINARY(__hmul_sat, __hmul2_sat, __saturatef((a * b)))
OW_BINARY(__hmin, __hmin2, fminf(a, b))
OW_BINARY(__hmax, __hmax2, fmaxf(a, b))
OW_BINARY(__hmin_nan, __hmin2_nan, a < b || a != a ? a : b)
OW_BINARY(__hmax_nan, __hmax2_nan, a > b || a != a ? a : b)
#undef OW_OPERATOR
#undef OW_BINARY

OW_HALF H __hfma(H a, OW_LIKE(H) b, OW_LIKE(H) c) { return H(double(a) * double(b) + double(c)); }
OW_HALF H __hfma_relu(H a, OW_LIKE(H) b, OW_LIKE(H) c) { return __hmax_nan(__hfma(a, b, c), 0); }
OW_PAIR P __hfma2(P a, P b, P c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
OW_PAIR P __hfma2_relu(P a, P b, P c) { return __hmax2_nan(__hfma2(a, b, c), P{0, 0}); }

#define OW_UNARY(name, pair_name, result) \
  OW_HALF H name(H given) {               \
    const float x = given;                \
    return H(result);                     \
  }                                       \
  OW_PAIR P pair_name(P a) { return {name(a.x), name(a.y)}; }
OW_UNARY(__hneg, __hneg2, -x)
OW_UNARY(__habs, __habs2, fabsf(x))
OW_UNARY(hrcp, h2rcp, 1 / x)
OW_UNARY(hsqrt, h2sqrt, sqrtf(x))
OW_UNARY(hrsqrt, h2rsqrt, rsqrtf(x))
OW_UNARY(hexp, h2exp, expf(x))
OW_UNARY(hexp2, h2exp2, exp2f(x))
OW_UNARY(hexp10, h2exp10, exp10f(x))
OW_UNARY(hlog, h2log, logf(x))
OW_UNARY(hlog2, h2log2, log2f(x))
OW_UNARY(hlog10, h2log10, log10f(x))
OW_UNARY(hsin, h2sin, sinf(x))
OW_UNARY(hcos, h2cos, cosf(x))
OW_UNARY(htanh, h2tanh, tanhf(x))
OW_UNARY(hceil, h2ceil, ceilf(x))
OW_UNARY(hfloor, h2floor, floorf(x))
OW_UNARY(htrunc, h2trunc, truncf(x))
OW_UNARY(hrint, h2rint, rintf(x))
#undef OW_UNARY
OW_HALF H operator-(H x) { return __hneg(x); }
OW_PAIR P operator-(P x) { return __hneg2(x); }

#define OW_COMPARISON(op, name)                                                               \
  OW_HALF bool __h##name(H a, OW_LIKE(H) b) { return float(a) op float(b); }                  \
  OW_PAIR P __h##name##2(P a, P b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }     \
  OW_PAIR bool __hb##name##2(P a, P b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  OW_PAIR bool operator op(P a, P b) { return __hb##name##2(a, b); }
OW_COMPARISON(==, eq)
OW_COMPARISON(!=, neu)
OW_COMPARISON(<, lt)
OW_COMPARISON(<=, le)
OW_COMPARISON(>, gt)
OW_COMPARISON(>=, ge)
#undef OW_COMPARISON
OW_HALF bool __hne(H a, OW_LIKE(H) b) { return a < b || a > b; }
OW_PAIR P __hne2(P a, P b) { return {__hne(a.x, b.x), __hne(a.y, b.y)}; }
OW_HALF bool __hisnan(H x) { return isnan(float(x)); }
OW_HALF int __hisinf(H x) { return (x == INFINITY) - (x == -INFINITY); }

OW_PAIR float __low2float(P a) { return a.x; }
OW_PAIR float __high2float(P a) { return a.y; }
OW_PAIR P __lowhigh2highlow(P a) { return {a.y, a.x}; }

#undef OW_LIKE
#undef OW_PAIR
#undef OW_HALF

// The members of a type H that can be made from a float.
#define OW_HALF_MEMBERS(H)                     \
  using is_half = void;                        \
  H() = default;                               \
  H(double x) : H(ow::emulation::sticky(x)) {} \
  template <class I>                           \
    requires std::is_integral_v<I>             \
  H(I x) : H(double(x)) {}

// The pair H2, and the conversions. `name` stands for H in their names.
#define OW_HALF_FUNCTIONS(H, name)                                       \
  struct alignas(4) H##2 {                                               \
    using is_pair = void;                                                \
    H x, y;                                                              \
  };                                                                     \
  inline float __##name##2float(H x) { return x; }                       \
  inline H __float2##name(float x) { return x; }                         \
  inline H __float2##name##_rn(float x) { return x; }                    \
  inline H __double2##name(double x) { return x; }                       \
  inline H __int2##name##_rn(int x) { return x; }                        \
  inline H __uint2##name##_rn(unsigned x) { return x; }                  \
  inline H __short2##name##_rn(short x) { return x; }                    \
  inline H __ushort2##name##_rn(unsigned short x) { return x; }          \
  OW_TO_INTEGER(__##name##2int, H, int)                                  \
  OW_BITS_AS(__##name##_as_short, H, short)                              \
  OW_BITS_AS(__##name##_as_ushort, H, unsigned short)                    \
  OW_BITS_AS(__short_as_##name, short, H)                                \
  OW_BITS_AS(__ushort_as_##name, unsigned short, H)                      \
  inline float2 __##name##22float2(H##2 a) { return {a.x, a.y}; }        \
  inline H##2 __floats2##name##2_rn(float x, float y) { return {x, y}; } \
  inline H##2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }     \
  inline H##2 __float2##name##2_rn(float x) { return {x, x}; }           \
  inline H##2 __##name##2##name##2(H x) { return {x, x}; }               \
  inline H##2 __halves2##name##2(H x, H y) { return {x, y}; }            \
  inline H##2 make_##name##2(H x, H y) { return {x, y}; }                \
  inline H __low2##name(H##2 a) { return a.x; }                          \
  inline H __high2##name(H##2 a) { return a.y; }                         \
  inline H##2 __low2##name##2(H##2 a) { return {a.x, a.x}; }             \
  inline H##2 __high2##name##2(H##2 a) { return {a.y, a.y}; }            \
  inline H##2 __lows2##name##2(H##2 a, H##2 b) { return {a.x, b.x}; }    \
  inline H##2 __highs2##name##2(H##2 a, H##2 b) { return {a.y, b.y}; }

#endif
