// GELU: x times the normal distribution function of x, and the approximation of that by tanh.
// Neither adds 1 to a value near -1, so the negative tail keeps its relative accuracy. As in torch,
// -inf gives NaN.
#define OW_GELU_ULPS 10.0
// Times the larger of 1 and -2 u: the negative tail turns the rounding of u into a relative error.
#define OW_GELU_TANH_ULPS 4.5

// max(x, 0), less |x| times the probability beyond |x|.
OW_INLINE VEC F(ow_gelu)(VEC x) {
  VEC b = F(ow_normal_fold)(x), power, rest = F(ow_gaussian_split)(b, &power);
  VEC step = (VEC)((x > 0) & (INTS)SPLAT(1));
  return F(ow_fma)(b * power * F(ow_normal_tail_ratio)(b), rest, x * step);
}

// x (1 + tanh(u)) / 2, which is x sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
OW_INLINE VEC F(ow_gelu_tanh)(VEC x) {
  const double linear = 1.5957691216057307;  // sqrt(8 / pi)
  return F(ow_times_sigmoid)(x, x * F(ow_fma)(x * x, SPLAT(0.044715 * linear), SPLAT(linear)));
}
