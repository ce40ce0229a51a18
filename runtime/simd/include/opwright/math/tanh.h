// The hyperbolic tangent.
#define OW_TANH_ULPS 1.5

OW_INLINE VEC F(ow_tanh)(VEC x) {
  // A Chebyshev fit of (tanh(a) / a - 1) / z, in z = a^2, for a below 0.625.
  static const REAL tail[] = {
#if BY(1, 0)
      -0x1.8f86fp-8f, 0x1.58035cp-6f, -0x1.b9256ap-5f, 0x1.110e1cp-3f, -0x1.555552p-2f,
#else
      0x1.b324134ba5eb6p-18, -0x1.05b72f52995cap-15, 0x1.844375ceb8cc4p-14, -0x1.f242fe2566072p-13,
      0x1.3526dfb7d51b5p-11, -0x1.7d9f6e2122829p-10, 0x1.d6d39ad329565p-9,  -0x1.226e34738a3aap-7,
      0x1.664f487e08907p-6,  -0x1.ba1ba1ba0f0cbp-5,  0x1.11111111110a8p-3,  -0x1.5555555555555p-2,
#endif
  };
  // From 20 on the result is 1, and the clamp keeps exp on its short path.
  VEC a = F(ow_abs)(x);
  a = ow_select(a > 20, SPLAT(20), a);
  VEC z = a * a;
  VEC near_zero = F(ow_fma)(a * z, POLYNOMIAL(z, tail), a);
  VEC far = 1 - 2 / (F(ow_exp)(a + a) + 1);
  return F(ow_copysign)(ow_select(a < (REAL)0.625, near_zero, far), x);
}
