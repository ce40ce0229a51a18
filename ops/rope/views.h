// Every tensor as [B, H, S, D], for both devices.
#ifndef OPS_ROPE_VIEWS_H_
#define OPS_ROPE_VIEWS_H_

#include "opwright/tensor.h"

enum { BATCH, HEAD, POSITION, FEATURE, RANK };

// A table with a batch of its own size, one head, and a stride of 0 wherever it is shared.
static inline ow_tensor as_heads(const ow_tensor *table) {
  ow_tensor view = *table;
  view.ndim = RANK;
  view.shape[BATCH] = table->ndim > 2 ? table->shape[0] : 1;
  view.stride[BATCH] = view.shape[BATCH] > 1 ? table->stride[0] : 0;
  view.shape[HEAD] = 1, view.stride[HEAD] = 0;
  for (int d = POSITION; d < RANK; d++) {
    view.shape[d] = table->shape[d + table->ndim - RANK];
    view.stride[d] = table->stride[d + table->ndim - RANK];
  }
  return view;
}

// Whether the next row in memory is another head's, and not another position's.
static inline bool has_heads_inside(const ow_tensor *t) {
  return t->shape[POSITION] == 1 || t->stride[HEAD] < t->stride[POSITION];
}

#endif
