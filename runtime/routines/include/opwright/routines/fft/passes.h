// Stockham's passes at one precision. No include guards: fft.h includes this twice.

typedef struct {
  REAL *re, *im;
} PLANES;

typedef struct {
  VEC re, im;
} COMPLEX;

OW_INLINE COMPLEX F(ow_fft_get)(PLANES z, int64_t at, int n) {
  return (COMPLEX){F(ow_load)(z.re + at, n), F(ow_load)(z.im + at, n)};
}

OW_INLINE COMPLEX F(ow_fft_splat)(PLANES z, int64_t at) {
  return (COMPLEX){F(ow_splat)(z.re[at]), F(ow_splat)(z.im[at])};
}

OW_INLINE void F(ow_fft_put)(PLANES z, int64_t at, int n, COMPLEX value) {
  F(ow_store)(z.re + at, n, value.re);
  F(ow_store)(z.im + at, n, value.im);
}

OW_INLINE COMPLEX F(ow_fft_plus)(COMPLEX a, COMPLEX b) {
  return (COMPLEX){a.re + b.re, a.im + b.im};
}

OW_INLINE COMPLEX F(ow_fft_minus)(COMPLEX a, COMPLEX b) {
  return (COMPLEX){a.re - b.re, a.im - b.im};
}

OW_INLINE COMPLEX F(ow_fft_times)(COMPLEX a, COMPLEX b) {
  return (COMPLEX){F(ow_fma)(a.re, b.re, -a.im * b.im), F(ow_fma)(a.re, b.im, a.im * b.re)};
}

OW_INLINE COMPLEX F(ow_fft_times_i)(COMPLEX a) { return (COMPLEX){-a.im, a.re}; }

// The transform of `radix` points, in place. An odd radix reads its roots of unity from `unit`.
OW_INLINE void F(ow_fft_butterfly)(COMPLEX *a, int radix, const COMPLEX *unit) {
  if (radix == 2) {
    const COMPLEX first = a[0];
    a[0] = F(ow_fft_plus)(first, a[1]), a[1] = F(ow_fft_minus)(first, a[1]);
    return;
  }
  if (radix == 4) {
    const COMPLEX even = F(ow_fft_plus)(a[0], a[2]), odd = F(ow_fft_plus)(a[1], a[3]);
    const COMPLEX gap = F(ow_fft_minus)(a[0], a[2]);
    const COMPLEX turned = F(ow_fft_times_i)(F(ow_fft_minus)(a[3], a[1]));
    a[0] = F(ow_fft_plus)(even, odd), a[2] = F(ow_fft_minus)(even, odd);
    a[1] = F(ow_fft_plus)(gap, turned), a[3] = F(ow_fft_minus)(gap, turned);
    return;
  }
  // Points k and radix - k share their cosines, and their sines but for the sign.
  const COMPLEX first = a[0];
  COMPLEX sums[OW_FFT_LARGEST_RADIX / 2 + 1], gaps[OW_FFT_LARGEST_RADIX / 2 + 1];
#pragma GCC unroll 2
  for (int k = 1; k <= radix / 2; k++) {
    sums[k] = F(ow_fft_plus)(a[k], a[radix - k]), gaps[k] = F(ow_fft_minus)(a[k], a[radix - k]);
    a[0] = F(ow_fft_plus)(a[0], sums[k]);
  }
#pragma GCC unroll 2
  for (int j = 1; j <= radix / 2; j++) {
    COMPLEX even = first, odd = {0};
#pragma GCC unroll 2
    for (int k = 1, power = 0; k <= radix / 2; k++) {
      power += power + j < radix ? j : j - radix;
      const VEC cosine = unit[power].re, sine = unit[power].im;
      even.re = F(ow_fma)(cosine, sums[k].re, even.re);
      even.im = F(ow_fma)(cosine, sums[k].im, even.im);
      odd.re = F(ow_fma)(-sine, gaps[k].im, odd.re);
      odd.im = F(ow_fma)(sine, gaps[k].re, odd.im);
    }
    a[j] = F(ow_fft_plus)(even, odd), a[radix - j] = F(ow_fft_minus)(even, odd);
  }
}

// Turns `width` transforms of `length` points into radix * width shorter ones, side by side.
// roots[k * step] is exp(-2 pi i k / length).
OW_INLINE void F(ow_fft_pass)(PLANES to, PLANES from, int64_t length, int64_t width, int radix,
                              PLANES roots, int64_t step) {
  const int64_t part = length / radix;
  COMPLEX unit[OW_FFT_LARGEST_RADIX];
  OW_FFT_POINTS(k, radix) unit[k] = F(ow_fft_splat)(roots, k * part * step);
  for (int64_t p = 0; p < part; p++) {
    OW_EACH_VECTOR(at, n, LANES, 0, width, {
      COMPLEX a[OW_FFT_LARGEST_RADIX];
      OW_FFT_POINTS(k, radix) a[k] = F(ow_fft_get)(from, (p + k * part) * width + at, n);
      F(ow_fft_butterfly)(a, radix, unit);
      OW_FFT_POINTS(k, radix) {
        const COMPLEX root = F(ow_fft_splat)(roots, p * k * step);
        F(ow_fft_put)(to, (p * radix + k) * width + at, n, k ? F(ow_fft_times)(a[k], root) : a[k]);
      }
    });
  }
}

OW_INLINE void F(ow_fft_swap)(PLANES *a, PLANES *b) {
  const PLANES first = *a;
  *a = *b, *b = first;
}

// Transforms the columns of z[length][width]. It may swap `z` with `spare`.
OW_FFT_FUNCTION void F(ow_fft_columns)(PLANES *z, PLANES *spare, int64_t length, int64_t width,
                                       PLANES roots, int64_t step) {
  while (length > 1) {
    const int radix = ow_fft_radix(length);
    if (radix == 2) F(ow_fft_pass)(*spare, *z, length, width, 2, roots, step);
    if (radix == 3) F(ow_fft_pass)(*spare, *z, length, width, 3, roots, step);
    if (radix == 4) F(ow_fft_pass)(*spare, *z, length, width, 4, roots, step);
    if (radix == 5) F(ow_fft_pass)(*spare, *z, length, width, 5, roots, step);
    if (radix > 5) F(ow_fft_pass)(*spare, *z, length, width, radix, roots, step);
    F(ow_fft_swap)(z, spare);
    length /= radix, width *= radix, step *= radix;
  }
}
