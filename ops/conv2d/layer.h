// conv2d's arguments as the engine's description of a convolution, for the kernels of both devices.
#ifndef OPS_CONV2D_LAYER_H_
#define OPS_CONV2D_LAYER_H_

#include "opwright/convolution.h"

typedef ow_convolution layer;
typedef ow_planes planes;
typedef ow_axis axis;

static inline void *data_of(const ow_tensor *t) { return t && ow_numel(t) ? t->data : NULL; }

static inline planes planes_of(const ow_tensor *t) {
  const int64_t *step = t->stride + t->ndim - 3;
  return (planes){data_of(t), t->stride[0], step[0], {step[1], step[2]}};
}

static inline ow_filters filters_of(const ow_tensor *t, int64_t outputs) {
  const int64_t *step = t->stride;
  return (ow_filters){data_of(t), outputs * step[0], step[0], step[1], {step[2], step[3]}};
}

static inline layer layer_of(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *bias,
                             ow_ints stride, ow_ints padding, ow_ints dilation, int64_t groups,
                             const ow_tensor *y) {
  const int64_t outputs = weight->shape[0] / groups;
  layer l = {x->ndim == 4 ? x->shape[0] : 1, groups, weight->shape[1], outputs};
  for (int d = 0; d < 2; d++) {
    l.axes[d] = (axis){ow_size(x, d - 2), ow_size(y, d - 2), weight->shape[d + 2],
                       stride.items[d],   padding.items[d],  dilation.items[d]};
  }
  l.x = planes_of(x), l.y = planes_of(y), l.w = filters_of(weight, outputs), l.dtype = x->dtype;
  if (bias) l.bias = bias->data, l.bias_step = bias->stride[0];
  return l;
}

// `l`, with the gradients of its filters and bias in their place. One that is empty is left out.
static inline layer with_filter_gradients(layer l, const ow_tensor *grad_weight,
                                          const ow_tensor *grad_bias) {
  if (data_of(grad_weight)) l.w = filters_of(grad_weight, l.outputs);
  else l.inputs = 0;
  l.bias = data_of(grad_bias), l.bias_step = grad_bias->stride[0];
  return l;
}

#endif
