// Operations that are exact or correctly rounded, and polynomial evaluation.

OW_INLINE VEC F(ow_abs)(VEC x) { return (VEC)((BITS)x & ~(BITS)SPLAT(-0.0)); }
OW_INLINE VEC F(ow_square)(VEC x) { return x * x; }

OW_INLINE VEC F(ow_copysign)(VEC x, VEC sign) {
  return (VEC)((BITS)F(ow_abs)(x) | ((BITS)sign & (BITS)SPLAT(-0.0)));
}

// A NaN in either operand gives NaN, as in torch.maximum. Of two zeros, the result is `a`.
OW_INLINE VEC F(ow_max)(VEC a, VEC b) { return (VEC)((INTS)F(ow_greater)(b, a) | (b != b)); }
OW_INLINE VEC F(ow_min)(VEC a, VEC b) { return -F(ow_max)(-a, -b); }

// The highest power's coefficient comes first.
OW_INLINE VEC F(ow_horner)(VEC x, const REAL *coefficients, int count) {
  VEC sum = SPLAT(coefficients[0]);
#pragma GCC unroll 32
  for (int k = 1; k < count; k++) sum = F(ow_fma)(sum, x, SPLAT(coefficients[k]));
  return sum;
}

// The same polynomial, two coefficients at a step. It is a little less accurate, but its chain of
// dependent operations is half as long, and that chain is what bounds a long function's speed.
OW_INLINE VEC F(ow_horner_in_pairs)(VEC x, const REAL *coefficients, int count) {
  VEC sum = F(ow_horner)(x, coefficients, 2 - count % 2);
#pragma GCC unroll 16
  for (int k = 2 - count % 2; k < count; k += 2) {
    sum = F(ow_fma)(sum, x * x, F(ow_horner)(x, coefficients + k, 2));
  }
  return sum;
}
