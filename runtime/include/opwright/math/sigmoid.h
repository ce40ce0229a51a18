// 1 / (1 + e^-x).
#define OW_SIGMOID_ULPS 2.9

OW_INLINE VEC F(ow_sigmoid)(VEC x) {
  // The exponent is never positive, so nothing overflows and tiny results keep their precision.
  VEC e = F(ow_exp)(-F(ow_abs)(x));
  return ow_select(x < 0, e, SPLAT(1)) / (1 + e);
}
