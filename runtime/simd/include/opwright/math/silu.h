// SiLU: x / (1 + e^-x). As in torch, -inf gives NaN.
#define OW_SILU_ULPS 3.5

// x / (1 + e^-t), for any t.
OW_INLINE VEC F(ow_times_sigmoid)(VEC x, VEC t) {
  // As integers, NaN is larger than any number.
  INTS extreme = (INTS)F(ow_abs)(t) > (INTS)SPLAT(BY(87.0f, 708.0));
  VEC rounded, e = F(ow_exp_reduced)(-t, &rounded);
  VEC y = x / F(ow_fma)(e, (VEC)(((BITS)rounded << MANTISSA) + (BITS)SPLAT(1)), SPLAT(1));
  if (__builtin_expect(!ow_any((ow_vi32)extreme), 1)) return y;
  // The sigmoid is 1 or e^t there. That is applied in halves, so that only the result can be
  // denormal.
  VEC half = F(ow_exp_any)(ow_select(t > 0, SPLAT(0), t * (REAL)0.5));
  return ow_select(extreme, x * half * half, y);
}

OW_INLINE VEC F(ow_silu)(VEC x) { return F(ow_times_sigmoid)(x, x); }
