// Loads and stores of float8, which is computed as float32. Part of elements.h.
#ifndef OPWRIGHT_FLOAT8_H_
#define OPWRIGHT_FLOAT8_H_

#include "opwright/simd.h"

// One byte for each lane of ow_vf32.
typedef uint8_t ow_vquarter __attribute__((vector_size(OW_LANES_F32)));

OW_INLINE ow_vhalf ow_load_quarter(const void *p, int count) {
  ow_vquarter bytes = {0};
  if (count == OW_LANES_F32) memcpy(&bytes, p, sizeof bytes);
  else memcpy(&bytes, p, count);
  return __builtin_convertvector(bytes, ow_vhalf);
}

// Rounds to nearest, ties to even. Larger values become the code `top`.
OW_INLINE void ow_store_quarter(void *p, int count, ow_vf32 x, int mantissa, int bias, int top) {
  const int dropped = 23 - mantissa;
  const ow_vi32 size = (ow_vi32)x & INT32_MAX;
  // The last bit of this float is worth the smallest subnormal.
  const ow_vi32 rounder = (127 + dropped + 1 - bias) << 23 | (ow_vi32){0};
  const ow_vi32 subnormal = (ow_vi32)((ow_vf32)size + (ow_vf32)rounder) - rounder;
  const ow_vi32 normal =
      (size - ((127 - bias) << 23) + (1 << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
  ow_vi32 code = ow_select(size < (128 - bias) << 23, subnormal, normal);
  code = ow_select(code < top, code, top + (ow_vi32){0}) | ((x != x) & 0x7f);
  const ow_vhalf wide = ow_truncate_u32((ow_vu32)code | ((ow_vu32)x >> 24 & 0x80));
  const ow_vquarter bytes = __builtin_convertvector(wide, ow_vquarter);
  if (count == OW_LANES_F32) memcpy(p, &bytes, sizeof bytes);
  else memcpy(p, &bytes, count);
}

// Its bits are those of a float16 that is 256 times smaller, but for NaN.
OW_INLINE ow_vf32 ow_load_e4m3(const ow_e4m3 *p, int n) {
  const ow_vhalf bytes = ow_load_quarter(p, n), size = bytes & 0x7f;
  return ow_widen_f16((bytes ^ size) << 8 | size << 7 | (ow_vhalf)(size == 0x7f)) * 256;
}

OW_INLINE ow_vf32 ow_load_e5m2(const ow_e5m2 *p, int n) {
  return ow_widen_f16(ow_load_quarter(p, n) << 8);
}

OW_INLINE void ow_store_e4m3(ow_e4m3 *p, int n, ow_vf32 v) {
  ow_store_quarter(p, n, v, 3, 7, 0x7e);
}
OW_INLINE void ow_store_e5m2(ow_e5m2 *p, int n, ow_vf32 v) {
  ow_store_quarter(p, n, v, 2, 15, 0x7c);
}

#endif
