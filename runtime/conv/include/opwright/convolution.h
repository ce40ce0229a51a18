// The convolution engine, for tensors with any strides and filters that may change between calls.
// layers.h is the same engine for filters that are packed once. Steps count elements.
#ifndef OPWRIGHT_CONVOLUTION_H_
#define OPWRIGHT_CONVOLUTION_H_

#include "opwright/scratch_size.h"

typedef struct {
  void *data;
  int64_t image, channel, step[2];
} ow_planes;

typedef struct {
  void *data;
  int64_t group, output, input, step[2];
} ow_filters;

// Tap t of output position p reads input position p * stride + t * dilation - padding, or zero.
typedef struct {
  int64_t in, out, taps, stride, padding, dilation;
} ow_axis;

typedef struct {
  int64_t images, groups, inputs, outputs;  // the channels are those of one group
  ow_axis axes[2];                          // down, across
  ow_planes x, y;
  ow_filters w;
  void *bias;  // or NULL
  int64_t bias_step;
  bool flipped;    // whether the filters' last tap reads the first position
  ow_dtype dtype;  // of all four tensors. Half types are summed in float32 and rounded once.
} ow_convolution;

// The terms of one result.
static inline int64_t ow_depth_of(const ow_convolution *c) {
  return c->inputs * c->axes[0].taps * c->axes[1].taps;
}

// How many of `count` positions, from `first` on and `step` apart, are below `edge`.
static inline int64_t ow_count_below(int64_t edge, int64_t first, int64_t step, int64_t count) {
  return ow_min_i64(ow_ceil_div(ow_max_i64(edge - first, 0), step), count);
}

// In both calls y has at least one element, and no bit depends on the ISA or the threads.

// Writes y. The padding of a flipped convolution stands for terms that do not exist, yet it makes a
// NaN of a filter that is not finite. The call then returns false, and y is wrong.
OW_API bool ow_convolve(const ow_convolution *c);
OW_API ow_scratch_size ow_convolution_scratch(const ow_convolution *c);

// Writes the gradients of the filters and the bias to w and bias, where y is that of the result.
OW_API void ow_filter_gradients(const ow_convolution *c);
OW_API ow_scratch_size ow_filter_gradients_scratch(const ow_convolution *c);

#endif
