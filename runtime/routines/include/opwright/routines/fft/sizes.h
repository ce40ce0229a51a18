// How a Fourier transform is cut up, and the memory that it takes.
#ifndef OPWRIGHT_ROUTINES_FFT_SIZES_H_
#define OPWRIGHT_ROUTINES_FFT_SIZES_H_

#include "opwright/routines/scalar.h"

#define OW_FFT_LARGEST_RADIX 31
// Transforms up to the length OW_FFT_LONG run OW_FFT_WIDTH side by side, one in each lane.
#define OW_FFT_WIDTH 16
#define OW_FFT_LONG 4096

// That of the next pass, or 0 if the length has no small factor.
static inline int ow_fft_radix(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int radix = 2; radix <= OW_FFT_LARGEST_RADIX; radix++) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

// `length`, if it is a product of radices. Otherwise such a product from 2 to 3 times as large.
static inline int64_t ow_fft_padded(int64_t length) {
  int64_t rest = length, best = INT64_MAX;
  for (int radix; (radix = ow_fft_radix(rest));) rest /= radix;
  if (rest == 1) return length;
  for (int64_t odd = 1; odd <= 5; odd += 2) {
    int64_t padded = odd;
    while (padded < 2 * length) padded *= 2;
    best = padded < best ? padded : best;
  }
  return best;
}

static inline int ow_fft_width(int64_t padded) { return padded > OW_FFT_LONG ? 1 : OW_FFT_WIDTH; }

// The rows of a plane: at least one to spare, and a multiple of 16, which keeps planes aligned.
static inline int64_t ow_fft_rows(int64_t padded) { return (padded + 16) & -16; }

// In real numbers: two complex blocks, and four complex tables.
static inline int64_t ow_fft_memory(int64_t padded) {
  return ow_fft_rows(padded) * (4 * ow_fft_width(padded) + 8);
}

#endif
