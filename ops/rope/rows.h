// Tensors whose rows are consecutive, as the vector loops need them.
#ifndef OPS_ROPE_ROWS_H_
#define OPS_ROPE_ROWS_H_

#include "opwright/kernel.h"
#include "views.h"

// Fewer bytes of x than this are not worth another thread.
#define GRAIN_BYTES (64 * 1024)

OW_KERNEL bool has_rows(const ow_tensor *t) { return t->stride[t->ndim - 1] == 1; }

OW_KERNEL ow_tensor input_rows(const ow_tensor *t) { return has_rows(t) ? *t : ow_contiguous(t); }

// Where to compute the result `t`. `copy_back` then puts it in place.
OW_KERNEL ow_tensor output_rows(const ow_tensor *t) {
  return has_rows(t) ? *t : ow_scratch_like(t);
}

OW_KERNEL void copy_back(const ow_tensor *t, const ow_tensor *computed) {
  if (!has_rows(t)) ow_copy(t, computed);
}

OW_KERNEL ow_t *row_at(const ow_tensor *t, int64_t batch, int64_t head, int64_t position) {
  const int64_t *stride = t->stride;
  return (ow_t *)t->data + batch * stride[BATCH] + head * stride[HEAD] +
         position * stride[POSITION];
}

#endif
