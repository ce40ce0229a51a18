// y[n][o][p] = bias[o] + the sum, over the inputs i of o's group and the taps t, of
//              weight[o][i][t] * x[n][i][p * stride + t * dilation - padding]
//
// The runtime's engine computes it, as it does the packed layers of compiled models. Its parts,
// in runtime/conv, are in the order of their choice:
//
//   pointwise.h               a 1 x 1 layer is a GEMM
//   kernels/channelwise.h     a depthwise layer on channels-last images slides along them in place
//   kernels/winograd_tiles.h  a 3 x 3 layer takes Winograd's F(2x2), under a guard
//   kernels/indexed.h         the rest are summed directly, from a window of x in the cache
#include "layer.h"

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *bias,
                      ow_ints stride, ow_ints padding, ow_ints dilation, int64_t groups,
                      const ow_tensor *out) {
  const layer l = layer_of(x, weight, bias, stride, padding, dilation, groups, out);
  ow_convolve(&l);
}
