// Tensors in scratch memory. An export tells by this file whether a kernel takes any.
#include "opwright/copy.h"
#include "opwright/task.h"

ow_tensor ow_scratch_like(const ow_tensor *t) {
  ow_tensor fresh = *t;
  ow_set_contiguous_strides(&fresh);
  fresh.data = ow_scratch_bytes(ow_numel(t), t->itemsize);
  return fresh;
}

ow_tensor ow_contiguous(const ow_tensor *t) {
  if (ow_is_contiguous(t)) return *t;
  ow_tensor copy = ow_scratch_like(t);
  ow_copy(&copy, t);
  return copy;
}
