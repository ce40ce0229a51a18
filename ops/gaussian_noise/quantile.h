// From random bits to a normal number, by steps that round alike on every ISA and device.
#ifndef OPS_GAUSSIAN_NOISE_QUANTILE_H_
#define OPS_GAUSSIAN_NOISE_QUANTILE_H_

// The highest power's coefficient comes first.
OW_KERNEL real polynomial(real x, const float *coefficients, int count) {
  real sum = splat(0);
  UNROLLED(k, count) sum = k ? ow_fma(sum, x, splat(coefficients[k])) : splat(coefficients[k]);
  return sum;
}

// For a positive, normal x. With x = 2^n (1 + f), log2(1 + f) / f is interpolated at Chebyshev's
// nodes from sqrt(1/2) to sqrt(2), to within 1e-7.
OW_KERNEL real binary_log(real x) {
  const float fit[] = {-0x1.245f38p-3f, 0x1.dc78f4p-3f, -0x1.fe823ap-3f, 0x1.262f0ep-2f,
                       -0x1.70dedep-2f, 0x1.ec756ep-2f, -0x1.71552cp-1f, 0x1.715476p+0f};
  const integer n = (bits_of_real(x) - bits_of_real(splat(0x1.6a09e6p-1f))) >> 23;
  const real f = real_of_bits(bits_of_real(x) - n * (1 << 23)) - 1;
  return ow_fma(f, polynomial(f, fit, 8), to_real(n));
}

// The normal quantile of (k + 1/2) / 2^24, for k below 2^24. It is at most 5.42 in size. With u
// that probability on a scale from -1 to 1, the quantile over u is nearly linear in the root below,
// and is interpolated likewise, to within 5e-7 of itself.
OW_KERNEL real normal_quantile(integer k) {
  const float fit[] = {-0x1.ddb14ep-16f, 0x1.321e9ap-15f, 0x1.5548e4p-12f,  -0x1.365ca0p-11f,
                       -0x1.49e1a2p-10f, 0x1.0c08e4p-8f,  -0x1.d7a144p-11f, -0x1.a28c66p-7f,
                       0x1.e1a484p-6f,   -0x1.bc53aep-6f, -0x1.d6eb46p-6f,  0x1.658696p+0f,
                       0x1.939ca4p+1f};
  const real u = to_real(2 * k + (1 - (1 << 24))) * 0x1p-24f;
  const real root = ow_sqrt(4 - binary_log(ow_fma(-u, u, splat(1))));
  return u * polynomial(root - 3.5f, fit, 13);
}

#endif
