// The vector functions of one ISA, applied to arrays.
#ifndef OPWRIGHT_TESTS_MATH_PROBE_H_
#define OPWRIGHT_TESTS_MATH_PROBE_H_

#include "opwright/half.h"

// X(name, its stated bound, the libm expression that it is held to)
#define MATH_FUNCTIONS(X)                         \
  X(exp, OW_EXP_ULPS, expl(x))                    \
  X(log, OW_LOG_ULPS, logl(x))                    \
  X(tanh, OW_TANH_ULPS, tanhl(x))                 \
  X(sigmoid, OW_SIGMOID_ULPS, 1 / (1 + expl(-x))) \
  X(sqrt, 0.5, sqrtl(x))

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
