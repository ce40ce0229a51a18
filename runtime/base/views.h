// Making views, and telling whether they share memory.
#ifndef OPWRIGHT_RUNTIME_BASE_VIEWS_H_
#define OPWRIGHT_RUNTIME_BASE_VIEWS_H_

#include "opwright/tensor.h"

// Reads a DLPack tensor, and raises if it is malformed. Its dtype may be OW_DTYPE_COUNT.
void ow_view(ow_tensor *view, const DLTensor *tensor, const char *name);

// `t`, cut down to `count` entries of a dimension.
static inline ow_tensor ow_slice(ow_tensor t, int dim, int64_t first, int64_t count) {
  t.data = (char *)t.data + first * t.stride[dim] * t.itemsize;
  t.shape[dim] = count;
  return t;
}

// The addresses of a view's lowest and highest byte.
void ow_bounds(const ow_tensor *t, uintptr_t *low, uintptr_t *high);

// Both answer true where a bounded search cannot tell.
bool ow_overlaps_itself(const ow_tensor *t);
bool ow_overlap(const ow_tensor *a, const ow_tensor *b);
bool ow_same_view(const ow_tensor *a, const ow_tensor *b);

#endif
