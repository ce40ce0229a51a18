// The formulas on the CPU, where a pixel is a 32-bit lane of three vectors.
#ifndef OPS_CVT_COLOR_LANES_H_
#define OPS_CVT_COLOR_LANES_H_

#include "opwright/image/channels.h"
#include "opwright/kernel.h"

typedef ow_px_f32 real;
typedef ow_px_i32 integer;

OW_KERNEL real splat(float x) { return x - (real){0}; }
OW_KERNEL real multiply_add(real a, real b, real c) { return ow_px_fma(a, b, c); }
OW_KERNEL real greater(real a, real b) { return ow_px_greater_f32(a, b); }
OW_KERNEL real lesser(real a, real b) { return ow_px_lesser_f32(a, b); }
OW_KERNEL real to_real(integer x) { return __builtin_convertvector(x, real); }
OW_KERNEL integer truncated(real x) { return __builtin_convertvector(x, integer); }
OW_KERNEL real rough_quotient(float a, real b) { return a / b; }

#include "hsv.h"

OW_KERNEL real_pixel as_real_pixel(ow_channels run) {
  return real_pixel_of((real)run.of[0], (real)run.of[1], (real)run.of[2]);
}

OW_KERNEL ow_channels from_real_pixel(real_pixel p) {
  return (ow_channels){{(ow_px)p.of[0], (ow_px)p.of[1], (ow_px)p.of[2]}};
}

// Half of each segment of `a` and of `b`, in pairs.
OW_KERNEL ow_px zipped(ow_px a, ow_px b, int size, bool upper) {
  return upper ? ow_px_zip_high(a, b, size) : ow_px_zip_low(a, b, size);
}

// Half of a run, in elements twice as wide. Packing both halves restores their order.
OW_KERNEL ow_channels widened(ow_channels run, int size, bool upper) {
  const ow_px zero = {0};
  return (ow_channels){{zipped(run.of[0], zero, size, upper), zipped(run.of[1], zero, size, upper),
                        zipped(run.of[2], zero, size, upper)}};
}

OW_KERNEL int_pixel as_int_pixel(ow_channels run) {
  return int_pixel_of((integer)run.of[0], (integer)run.of[1], (integer)run.of[2]);
}

// The run of f(pixel, ...), for a function of an int_pixel and a run of uint16.
#define MAP_UINT16(f, run, ...)                                                                  \
  ({                                                                                             \
    const int_pixel low = f(as_int_pixel(widened(run, 2, false)), ##__VA_ARGS__);                \
    const int_pixel high = f(as_int_pixel(widened(run, 2, true)), ##__VA_ARGS__);                \
    (ow_channels){{ow_px_pack_u16(low.of[0], high.of[0]), ow_px_pack_u16(low.of[1], high.of[1]), \
                   ow_px_pack_u16(low.of[2], high.of[2])}};                                      \
  })

OW_KERNEL ow_channels packed_bytes(ow_channels low, ow_channels high) {
  return (ow_channels){{ow_px_pack_u8((ow_px_i16)low.of[0], (ow_px_i16)high.of[0]),
                        ow_px_pack_u8((ow_px_i16)low.of[1], (ow_px_i16)high.of[1]),
                        ow_px_pack_u8((ow_px_i16)low.of[2], (ow_px_i16)high.of[2])}};
}

// Likewise for a run of uint8, and results below 2^15.
#define MAP_UINT8(f, run) \
  packed_bytes(MAP_UINT16(f, widened(run, 1, false)), MAP_UINT16(f, widened(run, 1, true)))

#endif
