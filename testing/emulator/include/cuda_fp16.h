// CUDA's float16.
#ifndef OPWRIGHT_EMULATION_CUDA_FP16_H_
#define OPWRIGHT_EMULATION_CUDA_FP16_H_

#include "emulation/halves.h"

struct __half {
#ifdef __aarch64__
  __fp16 value;
#else
  _Float16 value;
#endif
  __half(float x) : value(x) {}
  OW_HALF_MEMBERS(__half)
  operator float() const { return value; }
};
OW_HALF_FUNCTIONS(__half, half)

using half = __half;
using half2 = __half2;

#endif
