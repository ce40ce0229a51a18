// A result that is summed over the dimensions along which it is broadcast, as a gradient is.
#ifndef OPWRIGHT_SUM_H_
#define OPWRIGHT_SUM_H_

#include "opwright/tensor.h"

// Each point of `kept` is one element of the result, and the sum over all points of `summed`. Both
// have every tensor's strides, in order, and at least one dimension.
typedef struct {
  ow_space kept, summed;
} ow_sum_plan;

// Broadcasts `count` tensors against each other. The last one is the result. Dimensions are ordered
// as the first tensor lies in memory.
OW_API void ow_plan_sum(ow_sum_plan *plan, const ow_tensor *tensors, int count);

static inline int64_t ow_space_size(const ow_space *space) {
  int64_t size = 1;
  for (int d = 0; d < space->ndim; d++) size *= space->shape[d];
  return size;
}

#endif
