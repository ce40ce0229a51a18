// A pixel in the formulas that both devices share. lanes.h and lanes.cuh define `real` and
// `integer`: vectors on the CPU, and single numbers on CUDA. Their UNROLLED is unrolled, so that
// a pixel stays in registers.
#ifndef OPS_POINTWISE_PIXEL_H_
#define OPS_POINTWISE_PIXEL_H_

typedef struct {
  real of[4];     // an absent channel is zero
  int64_t index;  // on CUDA, its row-major index in the image
} pixel;

// Storing it saturates integers. For float32 it holds the bits.
typedef struct {
  integer of[4];
} result_pixel;

// NaN stays.
OW_KERNEL real clamped(real v, float low, float high) {
  return lesser(splat(high), greater(splat(low), v));
}

// A result for elements of `size` bytes. An integer is rounded to even, and NaN gives 0.
OW_KERNEL integer as_result(real v, int size) {
  return size == sizeof(float) ? bits_of_real(v) : nearest(lesser(splat(UINT16_MAX), v));
}

#endif
