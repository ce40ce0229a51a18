// The standard normal distribution: e^(-x^2 / 2), and the distribution function
// erfc(-x / sqrt(2)) / 2. Both take x itself, because the tail would magnify the rounding of a
// square or a quotient x^2 times. Neither has a branch, so the compiler shares what they have in
// common.
#define OW_GAUSSIAN_ULPS 2.0
#define OW_NORMAL_CDF_ULPS 10.0

// -|x|, but no lower than where the tail rounds to zero, even when multiplied by x. NaN stays.
OW_INLINE VEC F(ow_normal_fold)(VEC x) {
  return F(ow_greater)(SPLAT(BY(-14.5f, -38.7)), (VEC)((BITS)x | (BITS)SPLAT(-0.0)));
}

// Splits 2^64 e^(-b^2 / 2) into a power of two and the rest, which it returns. The factor keeps the
// power from being denormal.
OW_INLINE VEC F(ow_gaussian_split)(VEC b, VEC *power) {
  const REAL rounder = ROUNDER + BIAS + 64;
  VEC rounded = F(ow_fma)(b * (REAL)(-LOG2_E / 2), b, SPLAT(rounder)), n = rounded - rounder;
  *power = (VEC)((BITS)rounded << MANTISSA);
  // The square is never rounded by itself: only what n ln 2 leaves of it is.
  VEC r = F(ow_fma)(n, SPLAT(-LN2_LOW), F(ow_fma)(b * (REAL)-0.5, b, n * -LN2_HIGH));
  return POLYNOMIAL_IN_PAIRS(r, F(ow_exp_series));
}

// The distribution function of a folded b, over 2^64 e^(-b^2 / 2).
OW_INLINE VEC F(ow_normal_tail_ratio)(VEC b) {
  // A minimax fit of the relative error. With b <= 0 all terms are positive, so nothing cancels.
  // The denominator holds the factor 2^64.
  static const REAL numerator[] = {
#if BY(1, 0)
      0x1.0bb594p-8f, -0x1.4b439ep-5f, 0x1.761fd4p-3f, -0x1.c014c8p-2f, 0x1p-1f,
#else
      -0x1.717b3b7d65ed3p-20, 0x1.36cd282d95e16p-15, -0x1.ffed20e4ed3fp-12, 0x1.0b02cc19c2925p-8,
      -0x1.81e1ea056a0dep-6,  0x1.8f3f5c93df7fep-4,  -0x1.27c3a07348fa4p-2, 0x1.2fcbddfd8ecf6p-1,
      -0x1.8c7e245f96ef8p-1,  0x1.0000000000000p-1,
#endif
  };
  static const REAL denominator[] = {
#if BY(1, 0)
      -0x1.4f8514p+57f, 0x1.9f3478p+60f,  -0x1.df396ep+62f,
      0x1.33436ap+64f,  -0x1.ac4c92p+64f, 0x1p+64f,
#else
      0x1.cf1383fb611dap+45, -0x1.858822d3349e7p+50, 0x1.41b4e84ff59f1p+54, -0x1.51b118e46e262p+57,
      0x1.ed99baf799416p+59, -0x1.047575a6e0c9ep+62, 0x1.8fad5457e6e87p+63, -0x1.b64ed3f7ecc9ap+64,
      0x1.47902fb1a7314p+65, -0x1.2c6026ff1c502p+65, 0x1.0000000000000p+64,
#endif
  };
  return POLYNOMIAL(b, numerator) / POLYNOMIAL(b, denominator);
}

OW_INLINE VEC F(ow_gaussian)(VEC x) {
  VEC power, rest = F(ow_gaussian_split)(F(ow_normal_fold)(x), &power);
  return power * (REAL)0x1p-64 * rest;
}

OW_INLINE VEC F(ow_normal_cdf)(VEC x) {
  VEC b = F(ow_normal_fold)(x), power, rest = F(ow_gaussian_split)(b, &power);
  // The tail, or 1 less the tail.
  INTS upper = x > 0;
  VEC signed_power = (VEC)((INTS)power | (upper & (INTS)SPLAT(-0.0)));
  return F(ow_fma)(signed_power * F(ow_normal_tail_ratio)(b), rest, (VEC)(upper & (INTS)SPLAT(1)));
}
