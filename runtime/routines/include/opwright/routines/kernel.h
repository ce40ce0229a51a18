// What a generated kernel sees.
#ifndef OPWRIGHT_ROUTINES_KERNEL_H_
#define OPWRIGHT_ROUTINES_KERNEL_H_

#include "opwright/math.h"
#include "opwright/routines/scalar.h"

// Runs the body for each vector of [begin, end): `at` is its start and `n` its lanes in range.
#define OW_EACH_VECTOR(at, n, lanes, begin, end, ...) \
  do {                                                \
    int64_t at = (begin);                             \
    for (; at + (lanes) <= (end); at += (lanes)) {    \
      const int n = (lanes);                          \
      __VA_ARGS__                                     \
    }                                                 \
    if (at < (end)) {                                 \
      const int n = (int)((end) - at);                \
      __VA_ARGS__                                     \
    }                                                 \
  } while (0)

#define OW_HALF_TYPE(p)                                                                    \
  OW_INLINE ow_vf32 ow_to_##p(ow_vf32 x) { return ow_widen_##p(ow_narrow_##p(x)); }        \
  OW_INLINE float ow_get_##p(ow_##p x) { return ow_widen_##p((ow_vhalf){x.bits})[0]; }     \
  OW_INLINE ow_##p ow_as_##p(float x) { return (ow_##p){ow_narrow_##p((ow_vf32){x})[0]}; } \
  OW_INLINE float ow_scalar_to_##p(float x) { return ow_get_##p(ow_as_##p(x)); }
OW_HALF_TYPE(f16)
OW_HALF_TYPE(bf16)

// As in opwright/math.h, F(name) is the name at one precision, and BY(a, b) picks by it.
#define REAL BY(float, double)
#define VEC BY(ow_vf32, ow_vf64)
#define MASK BY(ow_vi32, ow_vi64)
#define LANES BY(OW_LANES_F32, OW_LANES_F64)
#define SPLAT(x) F(ow_splat)(x)
#define F(name) name##_f32
#define BY(f32, f64) f32
#include "opwright/routines/vector.h"
#undef F
#undef BY
#define F(name) name##_f64
#define BY(f32, f64) f64
#include "opwright/routines/vector.h"
#undef F
#undef BY
#undef REAL
#undef VEC
#undef MASK
#undef LANES
#undef SPLAT

#include "opwright/routines/totals.h"

// Loads x[0], x[2] and so on, and reads nothing after the last of those `n`.
#define OW_EVEN_LOAD(stored, type, p, lanes)                                       \
  OW_INLINE ow_v##p ow_load_even_##stored(const type *x, int n) {                  \
    const bool is_short = 2 * n <= lanes;                                          \
    const ow_v##p low = ow_load_##stored(x, is_short ? 2 * n - 1 : lanes);         \
    if (is_short) return ow_even_lanes_##p(low, low);                              \
    return ow_even_lanes_##p(low, ow_load_##stored(x + lanes - 1, 2 * n - lanes)); \
  }
OW_EVEN_LOAD(f16, ow_f16, f32, OW_LANES_F32)
OW_EVEN_LOAD(bf16, ow_bf16, f32, OW_LANES_F32)
OW_EVEN_LOAD(f32, float, f32, OW_LANES_F32)
OW_EVEN_LOAD(f64, double, f64, OW_LANES_F64)
#undef OW_EVEN_LOAD

#endif
