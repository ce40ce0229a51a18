// Vector math for float32 and float64.
//
// Each function is written once, in math/, and included for both precisions. Its file states its
// worst error as OW_<NAME>_ULPS, and //runtime/tests:math_test holds it to that.
#ifndef OPWRIGHT_MATH_H_
#define OPWRIGHT_MATH_H_

#include "opwright/simd.h"

// Within math/: F(name) is the name at this precision, and BY(a, b) is a for float32, else b.
#define F(name) name##_f32
#define BY(f32, f64) f32
#include "opwright/math/all.h"
#undef F
#undef BY
#define F(name) name##_f64
#define BY(f32, f64) f64
#include "opwright/math/all.h"
#undef F
#undef BY

#define OW_BY_PRECISION(name, x) _Generic((x), ow_vf32: name##_f32, ow_vf64: name##_f64)

// a * b + c, rounded once. The compiler never fuses these by itself.
#define ow_fma(a, b, c) OW_BY_PRECISION(ow_fma, a)(a, b, c)
#define ow_sqrt(x) OW_BY_PRECISION(ow_sqrt, x)(x)
#define ow_abs(x) OW_BY_PRECISION(ow_abs, x)(x)
#define ow_square(x) OW_BY_PRECISION(ow_square, x)(x)
#define ow_copysign(x, sign) OW_BY_PRECISION(ow_copysign, x)(x, sign)
#define ow_greater(a, b) OW_BY_PRECISION(ow_greater, a)(a, b)
#define ow_max(a, b) OW_BY_PRECISION(ow_max, a)(a, b)
#define ow_min(a, b) OW_BY_PRECISION(ow_min, a)(a, b)
#define ow_exp(x) OW_BY_PRECISION(ow_exp, x)(x)
#define ow_log(x) OW_BY_PRECISION(ow_log, x)(x)
#define ow_tanh(x) OW_BY_PRECISION(ow_tanh, x)(x)
#define ow_sigmoid(x) OW_BY_PRECISION(ow_sigmoid, x)(x)
#define ow_sigmoid_with_slope(x, slope) OW_BY_PRECISION(ow_sigmoid_with_slope, x)(x, slope)
#define ow_gaussian(x) OW_BY_PRECISION(ow_gaussian, x)(x)
#define ow_normal_cdf(x) OW_BY_PRECISION(ow_normal_cdf, x)(x)
#define ow_silu(x) OW_BY_PRECISION(ow_silu, x)(x)
#define ow_gelu(x) OW_BY_PRECISION(ow_gelu, x)(x)
#define ow_gelu_tanh(x) OW_BY_PRECISION(ow_gelu_tanh, x)(x)

#endif
