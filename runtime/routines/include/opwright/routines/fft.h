// Discrete Fourier transforms, in n log n time for every length.
//
// Real and imaginary parts lie in separate planes. Each lane of a vector works on its own transform
// or column, so a result does not depend on its neighbours in the batch, or on the ISA.
#ifndef OPWRIGHT_ROUTINES_FFT_H_
#define OPWRIGHT_ROUTINES_FFT_H_

#include "opwright/routines/fft/sizes.h"
#include "opwright/routines/kernel.h"
#ifndef __clang__  // which has no __builtin_shuffle
#include "opwright/transpose.h"
#endif

#define OW_FFT_FUNCTION static __attribute__((noinline, unused))
#define OW_FFT_POINTS(k, radix) _Pragma("GCC unroll 5") for (int k = 0; k < radix; k++)

// Runs the body for each vector of a block. It has `n` numbers from `at`, which start in `row`, and
// `entry` has the table's entry for the row of each.
#define OW_FFT_EACH(table, rows, width, ...)                                     \
  if (width == 1) {                                                              \
    OW_EACH_VECTOR(row, n, LANES, 0, rows, {                                     \
      const int64_t at = row;                                                    \
      const COMPLEX entry = F(ow_fft_get)(table, row, n);                        \
      __VA_ARGS__                                                                \
    });                                                                          \
  } else {                                                                       \
    for (int64_t row = 0; row < rows; row++) {                                   \
      const COMPLEX entry = F(ow_fft_splat)(table, row);                         \
      OW_EACH_VECTOR(at, n, LANES, row * width, (row + 1) * width, __VA_ARGS__); \
    }                                                                            \
  }

// As in opwright/math.h, F(name) is the name at one precision, and BY(a, b) picks by it.
#define REAL BY(float, double)
#define VEC BY(ow_vf32, ow_vf64)
#define MASK BY(ow_vi32, ow_vi64)
#define LANES BY(OW_LANES_F32, OW_LANES_F64)
#define PLANES F(ow_planes)
#define COMPLEX F(ow_complex)
#define F(name) name##_f32
#define BY(f32, f64) f32
#include "opwright/routines/fft/transforms.h"
#undef F
#undef BY
#define F(name) name##_f64
#define BY(f32, f64) f64
#include "opwright/routines/fft/transforms.h"
#undef F
#undef BY
#undef REAL
#undef VEC
#undef MASK
#undef LANES
#undef PLANES
#undef COMPLEX

#endif
