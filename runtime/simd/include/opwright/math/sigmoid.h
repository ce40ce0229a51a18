// 1 / (1 + e^-x).
#define OW_SIGMOID_ULPS 2.9

OW_INLINE VEC F(ow_sigmoid)(VEC x) {
  // The exponent is never positive, so nothing overflows and tiny results keep their precision.
  VEC e = F(ow_exp)(-F(ow_abs)(x));
  return ow_select(x < 0, e, SPLAT(1)) / (1 + e);
}

// The sigmoid s, and its derivative s (1 - s) without the cancellation. They share one division,
// which costs s one more rounding.
#define OW_SIGMOID_SLOPE_ULPS 5.5
OW_INLINE VEC F(ow_sigmoid_with_slope)(VEC x, VEC *slope) {
  VEC e = F(ow_exp)(-F(ow_abs)(x));
  VEC larger = 1 / (1 + e), smaller = e * larger;
  *slope = smaller * larger;
  return ow_select(x < 0, smaller, larger);
}
