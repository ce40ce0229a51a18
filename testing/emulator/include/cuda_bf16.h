// CUDA's bfloat16.
#ifndef OPWRIGHT_EMULATION_CUDA_BF16_H_
#define OPWRIGHT_EMULATION_CUDA_BF16_H_

#include "cuda_fp16.h"

struct __nv_bfloat16 {
  uint16_t bits;
  // Rounds to nearest, ties to even.
  __nv_bfloat16(float x) {
    const uint32_t wide = __float_as_uint(x);
    bits = x != x ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  OW_HALF_MEMBERS(__nv_bfloat16)
  operator float() const { return __uint_as_float(uint32_t(bits) << 16); }
};
OW_HALF_FUNCTIONS(__nv_bfloat16, bfloat16)

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#endif
