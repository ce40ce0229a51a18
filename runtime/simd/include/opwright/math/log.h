// The natural logarithm, with denormal inputs, zero, infinity and NaN.
#define OW_LOG_ULPS 1.0

OW_INLINE VEC F(ow_log)(VEC x) {
  // A Chebyshev fit of (2 atanh(s) / s - 2) / z, in z = s^2.
  static const REAL tail[] = {
#if BY(1, 0)
      0x1.2eebdap-2f,
      0x1.997c1p-2f,
      0x1.55555cp-1f,
#else
      0x1.2b6776a1bf0b9p-3, 0x1.39fd25d62ab23p-3, 0x1.7462be245eae3p-3, 0x1.c71c62c42db89p-3,
      0x1.2492492e0b70cp-2, 0x1.99999999951f5p-2, 0x1.5555555555558p-1,
#endif
  };
  // x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  INTS denormal = x < BY(0x1p-126f, 0x1p-1022);
  BITS bits = (BITS)(x * ow_select(denormal, SPLAT(0x1p60), SPLAT(1)));
  BITS exponent = (BITS)((INTS)(bits - (BITS)SPLAT(0x1.6a09e667f3bcdp-1)) >> MANTISSA);
  VEC f = (VEC)(bits - (exponent << MANTISSA)) - 1;
  VEC n = (VEC)((BITS)SPLAT(ROUNDER) + exponent - ((BITS)denormal & 60)) - ROUNDER;

  // log(1 + f) = 2 atanh(s) with s = f / (2 + f), arranged so that the exact f leads the sum.
  VEC s = f / (2 + f), z = s * s, half_square = f * f * (REAL)0.5;
  VEC small = F(ow_fma)(s, F(ow_fma)(z, POLYNOMIAL(z, tail), half_square), n * LN2_LOW);
  VEC y = F(ow_fma)(n, SPLAT(LN2_HIGH), f - (half_square - small));

  VEC special = ow_select(x == 0, SPLAT(-INFINITY), ow_select(x < 0, SPLAT(NAN), x));
  return ow_select((x > 0) & (x < (REAL)INFINITY), y, special);
}
