#include "convolve.h"

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *bias,
                      ow_ints stride, ow_ints padding, ow_ints dilation, int64_t groups,
                      const ow_tensor *out) {
  const layer l = layer_of(x, weight, bias, stride, padding, dilation, groups, out);
  convolve(&l);
}
