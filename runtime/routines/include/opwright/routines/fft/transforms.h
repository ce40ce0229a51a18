// Complex transforms of any length, and real ones on top of those. No include guards.
#include "opwright/routines/fft/blocks.h"
#include "opwright/routines/fft/passes.h"

typedef struct {
  int64_t points;  // of the transform that was asked for
  int64_t length;  // of the complex one that computes it: half as many, if real and even
  int64_t padded;
  int width;
  PLANES z, spare;  // [rows][width]. A block's two planes follow each other.
  PLANES roots;     // exp(-2 pi i k / padded)
  PLANES mixing;    // (1 - i exp(-2 pi i k / points)) / 2
  PLANES chirp;     // exp(-pi i k^2 / length)
  PLANES filter;    // the transform of the chirp's conjugate, over `padded`
} F(ow_fft);

// table[k] = exp(-2 pi i k / period). Each is a product of two that libm gave in double.
OW_FFT_FUNCTION void F(ow_fft_roots)(PLANES table, int64_t count, int64_t period) {
  const int step = count > 1024 ? 128 : 16;
  const double angle = -6.283185307179586 / period;
  double cosines[128], sines[128];
  for (int k = 0; k < step && k < count; k++)
    cosines[k] = cos(angle * k), sines[k] = sin(angle * k);
  for (int64_t first = 0; first < count; first += step) {
    const double start = angle * (2 * first > period ? first - period : first);
    const double cosine = cos(start), sine = sin(start);
    for (int k = 0; k < step && first + k < count; k++) {
      table.re[first + k] = cosine * cosines[k] - sine * sines[k];
      table.im[first + k] = cosine * sines[k] + sine * cosines[k];
    }
  }
}

// Of `padded` points. A long transform is alone in its block, and to fill the lanes it is taken
// as a matrix: its columns are transformed, and then its rows.
OW_FFT_FUNCTION void F(ow_fft_smooth)(F(ow_fft) * fft, int width) {
  const PLANES roots = fft->roots;
  if (fft->width > 1) {
    F(ow_fft_columns)(&fft->z, &fft->spare, fft->padded, width, roots, 1);
    return;
  }
  int64_t columns = 1, rows = fft->padded;
  for (int radix; columns < OW_FFT_WIDTH; columns *= radix, rows /= radix) {
    radix = ow_fft_radix(rows);
  }
  F(ow_fft_columns)(&fft->z, &fft->spare, rows, columns, roots, columns);
  for (int64_t r = 0, at = 0; r < rows; r++) {
    for (int64_t c = 0; c < columns; c++, at++) {
      const REAL re = fft->z.re[at], im = fft->z.im[at];
      fft->z.re[at] = re * roots.re[r * c] - im * roots.im[r * c];
      fft->z.im[at] = re * roots.im[r * c] + im * roots.re[r * c];
    }
  }
  F(ow_fft_transpose)(fft->spare.re, fft->z.re, rows, columns);
  F(ow_fft_transpose)(fft->spare.im, fft->z.im, rows, columns);
  F(ow_fft_swap)(&fft->z, &fft->spare);
  F(ow_fft_columns)(&fft->z, &fft->spare, columns, rows, roots, rows);
}

// Multiplies each row by its entry of `table`.
OW_FFT_FUNCTION void F(ow_fft_weigh)(PLANES z, PLANES table, int64_t rows, int width) {
  OW_FFT_EACH(table, rows, width,
              F(ow_fft_put)(z, at, n, F(ow_fft_times)(F(ow_fft_get)(z, at, n), entry)););
}

OW_INLINE void F(ow_fft_clear)(PLANES z, int64_t first, int64_t end, int width) {
  memset(z.re + first * width, 0, (end - first) * width * sizeof(REAL));
  memset(z.im + first * width, 0, (end - first) * width * sizeof(REAL));
}

// Between two of these, a transform is the inverse one.
OW_INLINE void F(ow_fft_swap_parts)(F(ow_fft) * fft) {
  fft->z = (PLANES){fft->z.im, fft->z.re};
  fft->spare = (PLANES){fft->spare.im, fft->spare.re};
}

// Of `length` points. With a large prime factor it is Bluestein's convolution with a chirp.
OW_FFT_FUNCTION void F(ow_fft_block)(F(ow_fft) * fft, int width) {
  if (fft->padded == fft->length) {
    F(ow_fft_smooth)(fft, width);
    return;
  }
  F(ow_fft_weigh)(fft->z, fft->chirp, fft->length, width);
  F(ow_fft_clear)(fft->z, fft->length, fft->padded, width);
  F(ow_fft_smooth)(fft, width);
  F(ow_fft_weigh)(fft->z, fft->filter, fft->padded, width);
  F(ow_fft_swap_parts)(fft);
  F(ow_fft_smooth)(fft, width);
  F(ow_fft_swap_parts)(fft);
  F(ow_fft_weigh)(fft->z, fft->chirp, fft->length, width);
}

OW_INLINE void F(ow_fft_plan_chirp)(F(ow_fft) * fft) {
  const int64_t length = fft->length, padded = fft->padded;
  F(ow_fft_roots)(fft->spare, 2 * length, 2 * length);
  F(ow_fft_clear)(fft->z, 0, padded, 1);
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
    const int64_t mirror = k ? padded - k : 0;
    fft->z.re[k] = fft->z.re[mirror] = fft->chirp.re[k] = fft->spare.re[square];
    fft->z.im[k] = fft->z.im[mirror] = -(fft->chirp.im[k] = fft->spare.im[square]);
  }
  F(ow_fft_smooth)(fft, 1);
  for (int64_t k = 0; k < padded; k++) {
    fft->filter.re[k] = fft->z.re[k] / padded, fft->filter.im[k] = fft->z.im[k] / padded;
  }
}

// It takes scratch memory, and serves one thread.
OW_FFT_FUNCTION F(ow_fft) F(ow_fft_plan)(int64_t points, bool is_real) {
  F(ow_fft) fft = {.points = points, .length = is_real && points % 2 == 0 ? points / 2 : points};
  fft.padded = ow_fft_padded(fft.length), fft.width = ow_fft_width(fft.padded);
  REAL *memory = ow_scratch(REAL, ow_fft_memory(fft.padded));
  PLANES *const all[] = {&fft.z, &fft.spare, &fft.roots, &fft.mixing, &fft.chirp, &fft.filter};
  for (int k = 0; k < 6; k++) {
    const int64_t size = ow_fft_rows(fft.padded) * (k < 2 ? fft.width : 1);
    *all[k] = (PLANES){memory, memory + size};
    memory += 2 * size;
  }
  F(ow_fft_roots)(fft.roots, fft.padded, fft.padded);
  if (fft.length < points) {
    F(ow_fft_roots)((PLANES){fft.mixing.im, fft.mixing.re}, fft.length + 1, points);
    for (int64_t k = 0; k <= fft.length; k++) {
      fft.mixing.re[k] = (1 + fft.mixing.re[k]) / 2, fft.mixing.im[k] /= -2;
    }
  }
  if (fft.padded > fft.length) F(ow_fft_plan_chirp)(&fft);
  return fft;
}

OW_FFT_FUNCTION void F(ow_fft_c2c)(F(ow_fft) * fft, int width, int64_t pitch, const REAL *re,
                                   const REAL *im, REAL *new_re, REAL *new_im) {
  F(ow_fft_read)(fft->z.re, re, pitch, fft->points, width);
  F(ow_fft_read)(fft->z.im, im, pitch, fft->points, width);
  F(ow_fft_block)(fft, width);
  F(ow_fft_write)(new_re, fft->z.re, pitch, fft->points, width);
  F(ow_fft_write)(new_im, fft->z.im, pitch, fft->points, width);
}

// From the transform of even + i odd points to the first length + 1 of the real signal's. With
// `is_inverse` it goes back, on swapped parts, and doubles the result.
OW_FFT_FUNCTION void F(ow_fft_mix)(F(ow_fft) * fft, int width, bool is_inverse) {
  const PLANES from = fft->z, to = fft->spare, table = fft->mixing;
  const int64_t last = fft->length;
  const REAL sign = is_inverse ? -1 : 1, gain = is_inverse ? 2 : 1;
  OW_FFT_EACH(table, last + 1, width, {
    COMPLEX b = F(ow_fft_get)(from, at + (last - 2 * row) * width - (width > 1 ? 0 : n - 1), n);
    if (width == 1) {
      const MASK back = (n - 1 - F(ow_lane_numbers)()) & (LANES - 1);
      b.re = F(ow_pick)(b.re, b.re, back), b.im = F(ow_pick)(b.im, b.im, back);
    }
    b.re *= sign, b.im *= -sign;
    const COMPLEX gap = F(ow_fft_minus)(F(ow_fft_get)(from, at, n), b);
    COMPLEX mixed = F(ow_fft_plus)(b, F(ow_fft_times)(gap, entry));
    mixed.re *= gain, mixed.im *= gain;
    F(ow_fft_put)(to, at, n, mixed);
  });
  F(ow_fft_swap)(&fft->z, &fft->spare);
}

// The first frequency of a real signal is real, and so is the middle one of an even number.
OW_INLINE void F(ow_fft_real_ends)(REAL *im, int64_t points, int width) {
  memset(im, 0, width * sizeof *im);
  if (points % 2 == 0) memset(im + points / 2 * width, 0, width * sizeof *im);
}

OW_FFT_FUNCTION void F(ow_fft_r2c)(F(ow_fft) * fft, int width, int64_t pitch, const REAL *x,
                                   REAL *new_re, REAL *new_im) {
  const int64_t points = fft->points, length = fft->length;
  if (length < points) {
    F(ow_fft_read)(fft->spare.re, x, pitch, points, width);
    F(ow_fft_copy)(fft->z.re, width, fft->spare.re, 2 * width, length, width);
    F(ow_fft_copy)(fft->z.im, width, fft->spare.re + width, 2 * width, length, width);
    F(ow_fft_block)(fft, width);
    memcpy(fft->z.re + length * width, fft->z.re, width * sizeof(REAL));
    memcpy(fft->z.im + length * width, fft->z.im, width * sizeof(REAL));
    F(ow_fft_mix)(fft, width, false);
  } else {
    F(ow_fft_read)(fft->z.re, x, pitch, points, width);
    memset(fft->z.im, 0, points * width * sizeof(REAL));
    F(ow_fft_block)(fft, width);
  }
  F(ow_fft_real_ends)(fft->z.im, points, width);
  F(ow_fft_write)(new_re, fft->z.re, pitch, points / 2 + 1, width);
  F(ow_fft_write)(new_im, fft->z.im, pitch, points / 2 + 1, width);
}

// The inverse, times `points`. The parts are swapped on the way in and out.
OW_FFT_FUNCTION void F(ow_fft_c2r)(F(ow_fft) * fft, int width, int64_t pitch, const REAL *re,
                                   const REAL *im, REAL *y) {
  const int64_t points = fft->points, length = fft->length, given = points / 2 + 1;
  F(ow_fft_read)(fft->z.im, re, pitch, given, width);
  F(ow_fft_read)(fft->z.re, im, pitch, given, width);
  F(ow_fft_real_ends)(fft->z.re, points, width);
  if (length < points) {
    F(ow_fft_mix)(fft, width, true);
    F(ow_fft_block)(fft, width);
    F(ow_fft_copy)(fft->spare.re, 2 * width, fft->z.im, width, length, width);
    F(ow_fft_copy)(fft->spare.re + width, 2 * width, fft->z.re, width, length, width);
    F(ow_fft_write)(y, fft->spare.re, pitch, points, width);
    return;
  }
  // Each frequency but the first stands for its mirror image too.
  for (int64_t at = width; at < given * width; at++) fft->z.re[at] *= 2, fft->z.im[at] *= 2;
  F(ow_fft_clear)(fft->z, given, points, width);
  F(ow_fft_block)(fft, width);
  F(ow_fft_write)(y, fft->z.im, pitch, points, width);
}
