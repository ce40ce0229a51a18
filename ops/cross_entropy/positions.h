// A position is one target with its logits. Positions are numbered in the target's row-major order.
#ifndef OPS_CROSS_ENTROPY_POSITIONS_H_
#define OPS_CROSS_ENTROPY_POSITIONS_H_

#include "opwright/tensor.h"

// The logits, or their gradient.
typedef struct {
  ow_tensor starts;  // class 0 of every position
  int64_t classes, step;
} class_rows;

static inline class_rows split_classes(const ow_tensor *t) {
  const int axis = t->ndim > 1;
  class_rows split = {*t, t->shape[axis], t->stride[axis]};
  split.starts.ndim--;
  for (int d = axis; d < split.starts.ndim; d++) {
    split.starts.shape[d] = t->shape[d + 1], split.starts.stride[d] = t->stride[d + 1];
  }
  return split;
}

#endif
