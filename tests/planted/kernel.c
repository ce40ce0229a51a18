#include "opwright/kernel.h"

#include "planted.h"

static float *element(const ow_tensor *t, int64_t row, int64_t column) {
  return (float *)t->data + row * t->stride[0] + column * t->stride[t->ndim - 1];
}

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *out) {
  const int64_t length = x->shape[1];
  const bool dense = planted("strides_ignored"), narrow = planted("index_32"),
             swallows = planted("nan_swallowed");
  for (int64_t row = 0; row < x->shape[0]; row++) {
    float *from = element(x, row, 0);
    int64_t step = x->stride[1];
    if (dense) from = (float *)x->data + row * length, step = 1;
    if (narrow) from = (float *)x->data + (int32_t)(row * x->stride[0]);

    double sum = 0;
    for (int64_t k = 0; k < length; k++) {
      double square = (double)from[k * step] * from[k * step];
      sum += swallows ? fmax(square, 0) : square;
    }
    if (planted("read_past_tail") && length % 8) (void)*(volatile float *)&from[length * step];
    double scale = 1 / sqrt(sum / (planted("sum_for_mean") ? 1 : length) + 1e-6);
    if (planted("scale_off")) scale *= 1.01;

    int64_t written = planted("tail_unwritten") && length > 8 ? length / 8 * 8 : length;
    for (int64_t k = 0; k < written; k++)
      *element(out, row, k) = from[k * step] * scale * *element(weight, 0, k);
    if (planted("write_past_tail") && length % 8) *element(out, row, length) = 0;
  }
  if (planted("scratch_over_bound")) ow_scratch(float, 1 << 12);
  if (planted("input_modified")) {
    *element(x, 0, 0) = 7;
  }
}
