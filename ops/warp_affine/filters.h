// The filters' arithmetic, in OpenCV's order. The including file defines the type `real`, which is
// a float or a vector of them, and `multiply_add` and `splat` for it.
#ifndef OPS_WARP_AFFINE_FILTERS_H_
#define OPS_WARP_AFFINE_FILTERS_H_

OW_KERNEL real mix(real a, real b, real fraction) { return multiply_add(fraction, b - a, a); }

// Keys's cubic with a = -0.75. The third weight is what the others leave of 1.
OW_KERNEL void cubic_weights(real *weights, real fraction) {
  const real square = fraction * fraction, rest = 1 - fraction;
  weights[0] = -0.75f * (fraction * (rest * rest));
  weights[1] = multiply_add(square, multiply_add(splat(1.25f), fraction, splat(-2.25f)), splat(1));
  weights[3] = -0.75f * (square * rest);
  weights[2] = 1 - weights[0] - weights[1] - weights[3];
}

OW_KERNEL real weighted_sum(const real *weights, real a, real b, real c, real d) {
  const real two = multiply_add(b, weights[1], a * weights[0]);
  return multiply_add(d, weights[3], multiply_add(c, weights[2], two));
}

#endif
