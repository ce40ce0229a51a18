// The sine that Lanczos weights are made of.
//
// Pillow takes its sines from the C library, and their last bit decides a sum that falls on a tie.
// CUDA's sin may be 2 ULP off, while glibc's is the nearest double for all but 1 argument in 750.
// This one aims at the nearest too, and uses only IEEE operations, so every GPU and the emulator
// agree on it.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_SINE_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_SINE_CUH_

#include "opwright/cuda/values.cuh"

// The sum of two doubles, of which `low` is a few ULP of `high` at most.
struct DoubleDouble {
  double high, low;
};

// `a` is zero, or no smaller than `b.high`.
OW_KERNEL DoubleDouble operator-(double a, DoubleDouble b) {
  const double high = a - b.high;
  return {high, a - high - b.high - b.low};
}

OW_KERNEL DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const double high = a.high * b.high;
  return {high, fma(a.high, b.high, -high) + fma(a.high, b.low, a.low * b.high)};
}

OW_KERNEL DoubleDouble reciprocal(double x) {
  const double high = 1 / x;
  return {high, fma(-high, x, 1.0) * high};
}

// For |x| <= 3 pi. Before the last rounding, the relative error is about 2^-70.
OW_KERNEL double rounded_sine(double x) {
  // M_PI ends in three zero bits, so its multiples are exact.
  const double half_turns = rint(x * M_1_PI);
  const DoubleDouble rest_of_pi = {1.2246467991473532e-16, -2.9947698097183397e-33};
  const DoubleDouble r = (x - half_turns * M_PI) - rest_of_pi * DoubleDouble{half_turns, 0};
  const DoubleDouble square = r * r;
  // Taylor's series, as r (1 - r^2 / (2 * 3) (1 - r^2 / (4 * 5) (...))).
  DoubleDouble series = {1, 0};
#pragma unroll
  for (int n = 26; n > 10; n -= 2)
    series.high = 1 - square.high * (1.0 / (n * n + n)) * series.high;
#pragma unroll
  for (int n = 10; n > 0; n -= 2) series = 1 - square * reciprocal(n * n + n) * series;
  const DoubleDouble sine = r * series;
  return int(half_turns) % 2 ? -(sine.high + sine.low) : sine.high + sine.low;
}

#endif
