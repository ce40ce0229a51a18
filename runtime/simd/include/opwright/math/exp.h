// e^x, with denormal results, infinities and NaN.
#define OW_EXP_ULPS 1.1

// e^r for |r| <= ln 2 / 2: 1 + r, and a Chebyshev fit of the rest.
static const REAL F(ow_exp_series)[] = {
#if BY(1, 0)
    0x1.6d117cp-10f, 0x1.120be2p-7f, 0x1.555518p-5f, 0x1.5554dcp-3f, 0x1p-1f, 1, 1,
#else
    0x1.af390ba7e6f47p-26, 0x1.2891d4ffbb0f9p-22, 0x1.71de0d85293b8p-19, 0x1.a019b8ca26fcfp-16,
    0x1.a01a01a7cebcdp-13, 0x1.6c16c1789d1d7p-10, 0x1.11111111109a6p-7,  0x1.5555555553d37p-5,
    0x1.5555555555556p-3,  0x1.0000000000001p-1,  0x1.0000000000000p+0,  0x1.0000000000000p+0,
#endif
};

// Splits x as n ln 2 + r, with |r| <= ln 2 / 2. Returns e^r; n is in the low bits of `rounded`.
OW_INLINE VEC F(ow_exp_reduced)(VEC x, VEC *rounded) {
  *rounded = F(ow_fma)(x, SPLAT(LOG2_E), SPLAT(ROUNDER));
  VEC n = *rounded - ROUNDER;
  VEC r = F(ow_fma)(n, SPLAT(-LN2_LOW), F(ow_fma)(n, SPLAT(-LN2_HIGH), x));
  return POLYNOMIAL(r, F(ow_exp_series));
}

// For any x. Where the short path applies too, the two give the same bits, so a lane's result does
// not depend on its neighbours.
OW_INLINE VEC F(ow_exp_any)(VEC x) {
  // Results that round to zero are masked, not computed: underflow is very slow on some processors.
  INTS vanishes = x < BY(-104.0f, -746.0);
  VEC rounded, limit = SPLAT(BY(89.0f, 710.0));
  VEC y = F(ow_exp_reduced)((VEC)((INTS)ow_select(x > limit, limit, x) & ~vanishes), &rounded);
  // 2^n may be out of range, but its two halves are not.
  BITS twice_biased = (BITS)rounded - (BITS)SPLAT(ROUNDER) + 2 * BIAS, half = twice_biased >> 1;
  y = y * (VEC)(half << MANTISSA) * (VEC)((twice_biased - half) << MANTISSA);
  return (VEC)((INTS)y & ~vanishes);
}

OW_INLINE VEC F(ow_exp)(VEC x) {
  // As integers, NaN is larger than any number.
  INTS extreme = (INTS)F(ow_abs)(x) > (INTS)SPLAT(BY(87.0f, 708.0));
  if (__builtin_expect(ow_any((ow_vi32)extreme), 0)) return F(ow_exp_any)(x);
  VEC rounded, y = F(ow_exp_reduced)(x, &rounded);
  return (VEC)((BITS)y + ((BITS)rounded << MANTISSA));
}
