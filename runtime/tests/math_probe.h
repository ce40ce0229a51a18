// The vector functions of one ISA, applied to arrays.
#ifndef OPWRIGHT_TESTS_MATH_PROBE_H_
#define OPWRIGHT_TESTS_MATH_PROBE_H_

#include "opwright/half.h"

// X(name, its stated bound, the libm expression that it is held to, what the bound grows by at x)
#define MATH_FUNCTIONS(X)                                                                   \
  X(exp, OW_EXP_ULPS, expl(x), 1)                                                           \
  X(log, OW_LOG_ULPS, logl(x), 1)                                                           \
  X(tanh, OW_TANH_ULPS, tanhl(x), 1)                                                        \
  X(sigmoid, OW_SIGMOID_ULPS, 1 / (1 + expl(-x)), 1)                                        \
  X(sigmoid_slope, OW_SIGMOID_SLOPE_ULPS, 1 / (2 + 2 * coshl(x)), 1)                        \
  X(gaussian, OW_GAUSSIAN_ULPS, expl(x *x / -2), 1)                                         \
  X(normal_cdf, OW_NORMAL_CDF_ULPS, erfcl(-x / sqrtl(2)) / 2, 1)                            \
  X(silu, OW_SILU_ULPS, x / (1 + expl(-x)), 1)                                              \
  X(gelu, OW_GELU_ULPS, erfcl(-x / sqrtl(2)) / 2 * x, 1)                                    \
  X(gelu_tanh, OW_GELU_TANH_ULPS, x / (1 + expl(-GELU_LOGIT(x))), fmaxl(1, -GELU_LOGIT(x))) \
  X(sqrt, 0.5, sqrtl(x), 1)

#define GELU_LOGIT(x) (sqrtl(8 / M_PIl) * (x + 0.044715L * x * x * x))

typedef struct {
  void (*f32)(float *y, const float *x, int count);
  void (*f64)(double *y, const double *x, int count);
} math_function;

typedef struct {
  const char *isa;
  math_function functions[16];
  void (*widen_f16)(float *y, const ow_f16 *x, int count);
  void (*narrow_f16)(ow_f16 *y, const float *x, int count);
  void (*widen_bf16)(float *y, const ow_bf16 *x, int count);
  void (*narrow_bf16)(ow_bf16 *y, const float *x, int count);
} math_probe;

#endif
