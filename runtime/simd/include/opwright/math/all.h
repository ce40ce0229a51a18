// Every math function at one precision. No include guards: math.h includes this twice.
#define REAL BY(float, double)
#define VEC BY(ow_vf32, ow_vf64)
#define INTS BY(ow_vi32, ow_vi64)
#define BITS BY(ow_vu32, ow_vu64)
#define MANTISSA BY(23, 52)
#define BIAS BY(127, 1023)
#define SPLAT(x) F(ow_splat)(x)
// ln 2 in two parts. The first has enough trailing zeros that its product with an exponent is
// exact.
#define LN2_HIGH BY(0x1.62ep-1f, 0x1.62e42feep-1)
#define LN2_LOW BY(0x1.0bfbe8p-15f, 0x1.a39ef35793c76p-33)
#define LOG2_E 0x1.71547652b82fep0
// Adding this rounds to an integer, which is then in the low bits of the sum.
#define ROUNDER BY(0x1.8p23f, 0x1.8p52)
#define POLYNOMIAL(x, coefficients) \
  F(ow_horner)(x, coefficients, sizeof coefficients / sizeof(REAL))
#define POLYNOMIAL_IN_PAIRS(x, coefficients) \
  F(ow_horner_in_pairs)(x, coefficients, sizeof coefficients / sizeof(REAL))

// clang-format off
#include "opwright/math/basic.h"
#include "opwright/math/exp.h"
#include "opwright/math/log.h"
#include "opwright/math/normal.h"
#include "opwright/math/sigmoid.h"
#include "opwright/math/silu.h"
#include "opwright/math/tanh.h"
#include "opwright/math/gelu.h"
// clang-format on

#undef REAL
#undef VEC
#undef INTS
#undef BITS
#undef MANTISSA
#undef BIAS
#undef SPLAT
#undef LN2_HIGH
#undef LN2_LOW
#undef LOG2_E
#undef ROUNDER
#undef POLYNOMIAL
#undef POLYNOMIAL_IN_PAIRS
