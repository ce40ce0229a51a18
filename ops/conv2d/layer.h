// A convolution's sizes and strides, for the kernels of both devices. Steps count elements.
#ifndef OPS_CONV2D_LAYER_H_
#define OPS_CONV2D_LAYER_H_

#include "opwright/tensor.h"

typedef struct {
  void *data;
  int64_t image, channel, step[2];
} planes;

typedef struct {
  void *data;
  int64_t group, output, input, step[2];
} filters;

// Tap t of output position p reads input position p * stride + t * dilation - padding, or zero.
typedef struct {
  int64_t in, out, taps, stride, padding, dilation;
} axis;

typedef struct {
  int64_t images, groups, inputs, outputs;  // the channels are those of one group
  axis axes[2];                             // down, across
  planes x, y;
  filters w;
  void *bias;  // or NULL
  int64_t bias_step;
  bool flipped;  // whether the filters' last tap reads the first position
} layer;

// The positions from the first to the last that `count` neighbouring outputs read.
static inline int64_t span_of(axis a, int64_t count) {
  return (count - 1) * a.stride + (a.taps - 1) * a.dilation + 1;
}

// How many of `count` positions, from `first` on and `step` apart, are below `edge`.
static inline int64_t count_below(int64_t edge, int64_t first, int64_t step, int64_t count) {
  return ow_min_i64(ow_ceil_div(ow_max_i64(edge - first, 0), step), count);
}

static inline void *data_of(const ow_tensor *t) { return t && ow_numel(t) ? t->data : NULL; }

static inline planes planes_of(const ow_tensor *t) {
  const int64_t *step = t->stride + t->ndim - 3;
  return (planes){data_of(t), t->stride[0], step[0], {step[1], step[2]}};
}

static inline filters filters_of(const ow_tensor *t, int64_t outputs) {
  const int64_t *step = t->stride;
  return (filters){data_of(t), outputs * step[0], step[0], step[1], {step[2], step[3]}};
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
  l.x = planes_of(x), l.y = planes_of(y), l.w = filters_of(weight, outputs);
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
