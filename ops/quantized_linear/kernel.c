// out = x dequantised(weight)^T + bias. The runtime's quantised product rounds x to int8, and reads
// the weights where they lie.
#include "opwright/quantized.h"

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *scales,
                      const ow_tensor *bias, const ow_tensor *out) {
  const int64_t k = ow_size(x, -1), n = ow_size(out, -1);
  const ow_quantized_layer layer = {
      .n = n,
      .weight = {weight->data, weight->dtype, ow_numel(weight) / n},
      .scales = {scales->data, scales->dtype, ow_size(scales, 1)},
      .groups = ow_size(scales, 1),
      .bias = {bias ? bias->data : NULL, OW_DTYPE},
      .y = {out->data, OW_DTYPE, n},
  };
  ow_quantized_gemm(&(ow_quantized_product){.m = ow_numel(out) / n,
                                            .k = k,
                                            .bits = weight->ndim == 2 ? 8 : 4,
                                            .x = {x->data, OW_DTYPE, k},
                                            .count = 1,
                                            .layers = &layer});
}
