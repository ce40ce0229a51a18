// CUDA's float16.
#ifndef OPWRIGHT_EMULATION_CUDA_FP16_H_
#define OPWRIGHT_EMULATION_CUDA_FP16_H_

#include "cuda_runtime.h"

struct __half {
#ifdef __aarch64__
  __fp16 value;
#else
  _Float16 value;
#endif
  __half() = default;
  __half(float x) : value(x) {}
  operator float() const { return value; }
};
using half = __half;

struct alignas(4) __half2 {
  __half x, y;
};
using half2 = __half2;

inline float __half2float(__half x) { return x; }
inline __half __float2half(float x) { return x; }
inline __half __float2half_rn(float x) { return x; }
inline float2 __half22float2(__half2 x) { return {x.x, x.y}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }

#endif
