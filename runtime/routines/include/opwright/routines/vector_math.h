// Vector functions that only generated code needs. tests/compile/math_test.py holds them to their
// bounds. No include guards: this is included for each precision.
//
// Beside each bound is the worst error that is known, and its argument in float32.
#define OW_LOG1P_ULPS 1.5  // 1.44 at -0x1.8000d8p-24
#define OW_EXPM1_ULPS 2.6  // 2.47 at 0x1.587b7cp-1
#define OW_ERF_ULPS 2.8    // 2.77 at 0x1.e861fap-2

// Adding this leaves no bit below the point. From it on, every number is whole already.
OW_INLINE VEC F(ow_rint)(VEC x) {
  const VEC size = F(ow_abs)(x), large = SPLAT(BY(0x1p23f, 0x1p52));
  return F(ow_where)(size < large, F(ow_copysign)(size + large - large, x), x);
}

OW_INLINE VEC F(ow_floor)(VEC x) {
  const VEC nearest = F(ow_rint)(x);
  return nearest - F(ow_from_mask)(nearest > x);
}

OW_INLINE VEC F(ow_ceil)(VEC x) { return -F(ow_floor)(-x); }
OW_INLINE VEC F(ow_trunc)(VEC x) { return F(ow_copysign)(F(ow_floor)(F(ow_abs)(x)), x); }

// The second term gives back what rounding 1 + x lost.
OW_INLINE VEC F(ow_log1p)(VEC x) {
  const VEC sum = 1 + x, y = F(ow_log)(sum);
  const VEC mended = F(ow_where)(F(ow_abs)(y) < (REAL)INFINITY, y + (x - (sum - 1)) / sum, y);
  return F(ow_where)(sum == 1, x, mended);
}

// Near 0, e^x - 1 = 2 t / (1 - t) with t = tanh(x / 2). Halving a denormal would round.
OW_INLINE VEC F(ow_expm1)(VEC x) {
  const VEC t = F(ow_tanh)(x * (REAL)0.5), size = F(ow_abs)(x);
  const VEC near_zero = F(ow_where)(size < (REAL)0x1p-60, x, (t + t) / (1 - t));
  return F(ow_where)(size < (REAL)0.7, near_zero, F(ow_exp)(x) - 1);
}

OW_INLINE VEC F(ow_erf)(VEC x) {
  // The Taylor series of erf(x) / x in x^2: 2 / sqrt(pi) (-1)^k / (k! (2 k + 1)).
#define OW_TERM(denominator) (REAL)(M_2_SQRTPI / (denominator))
  static const REAL series[] = {
#if BY(0, 1)
      OW_TERM(-12449059983360000.),
      OW_TERM(690452066304000.),
      OW_TERM(-40537905408000.),
      OW_TERM(2528170444800.),
      OW_TERM(-168129561600.),
      OW_TERM(11975040000.),
      OW_TERM(-918086400.),
#endif
      OW_TERM(76204800.),
      OW_TERM(-6894720.),
      OW_TERM(685440.),
      OW_TERM(-75600.),
      OW_TERM(9360.),
      OW_TERM(-1320.),
      OW_TERM(216.),
      OW_TERM(-42.),
      OW_TERM(10.),
      OW_TERM(-3.),
      OW_TERM(1.),
  };
#undef OW_TERM
  const VEC size = F(ow_abs)(x);
  const VEC near_zero = x * F(ow_horner)(x * x, series, sizeof series / sizeof *series);
  const VEC far = 1 - 2 * F(ow_normal_cdf)(size * (REAL)-M_SQRT2);
  return F(ow_where)(size < (REAL)0.875, near_zero, F(ow_copysign)(far, x));
}
