// The arithmetic of uint16 and float32, for a vector of LANES pixels.
#ifndef OPS_GAUSSIAN_BLUR_SUMS_H_
#define OPS_GAUSSIAN_BLUR_SUMS_H_

#include "opwright/kernel.h"

enum { LANES = OW_LANES_F32 };

// Sums of 32 bits.
#if OW_FLOATING
typedef float sum_t;
typedef ow_vf32 sums;

OW_KERNEL sums load_pixels(const ow_t *from, int count) { return ow_load_f32(from, count); }
OW_KERNEL sums weigh(sums taps, sum_t weight, sums so_far) {
  return ow_fma_f32(taps, ow_splat_f32(weight), so_far);
}
OW_KERNEL void store_pixels(ow_t *to, int count, sums total) { ow_store_f32(to, count, total); }
#else
typedef uint32_t sum_t;
typedef ow_vu32 sums;

OW_KERNEL sums load_pixels(const ow_t *from, int count) {
  return ow_extend_u16(ow_load_half(from, count));
}
OW_KERNEL sums weigh(sums taps, sum_t weight, sums so_far) { return taps * weight + so_far; }
// For weights in 256ths.
OW_KERNEL void store_pixels(ow_t *to, int count, sums total) {
  ow_store_half(to, count, ow_truncate_u32((total + 0x8000) >> 16));
}
#endif

// With finer weights, uint16's sums across have 48 bits, which a double holds exactly. They are
// made of sums down less 2^31, as only signed integers convert quickly.
OW_KERNEL void store_doubles(double *to, sums down) {
  const union {
    double all __attribute__((vector_size(LANES * sizeof(double))));
    ow_vf64 halves[2];
  } wide = {__builtin_convertvector((ow_vi32)down ^ INT32_MIN, __typeof__(wide.all))};
  ow_store_f64(to, LANES / 2, wide.halves[0]);
  ow_store_f64(to + LANES / 2, LANES / 2, wide.halves[1]);
}

// Beside 2^52, a double's bits are the integer itself, and its upper word ends with the pixel.
OW_KERNEL void round_doubles(void *to, int count, ow_vf64 first, ow_vf64 second) {
  const double offset = 0x1p52 + 0x1p47 + 0x1p31;
  ow_vu32 upper;
  OW_UNROLLED(k, LANES) upper[k] = 2 * k + 1;
  const ow_vu32 words =
      __builtin_shuffle((ow_vu32)(first + offset), (ow_vu32)(second + offset), upper);
  ow_store_half(to, count, ow_truncate_u32(words & 0xffff));
}

#endif
