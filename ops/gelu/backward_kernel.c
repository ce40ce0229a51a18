#include "opwright/kernel.h"

#define PEAK_DENSITY 0.3989422804014327  // 1 / sqrt(2 pi)
// The tanh approximation is x sigmoid(LINEAR x + CUBIC x^3). LINEAR is sqrt(8 / pi).
#define LINEAR 1.5957691216057307
#define CUBIC (0.044715 * LINEAR)

OW_KERNEL ow_vec tanh_form_slope(ow_vec x) {
  ow_vec logit = x * ow_fma(x * x, ow_splat(CUBIC), ow_splat(LINEAR));
  ow_vec slope, sigmoid = ow_sigmoid_with_slope(logit, &slope);
  // The slope is the first factor, so that it is zero before a power of x can overflow.
  ow_vec term = slope * x;
  return ow_fma(term * x, x * (ow_real)(3 * CUBIC), ow_fma(term, ow_splat(LINEAR), sigmoid));
}

OW_KERNEL ow_vec kernel(ow_vec grad, ow_vec x, int approximate) {
  if (approximate == APPROXIMATE_TANH) return grad * tanh_form_slope(x);
  return grad * ow_fma(x * (ow_real)PEAK_DENSITY, ow_gaussian(x), ow_normal_cdf(x));
}
