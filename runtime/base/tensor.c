// Views and index spaces.
#include <inttypes.h>

#include "runtime/base/error.h"
#include "runtime/base/tiling.h"
#include "runtime/base/views.h"

#define DESCRIBE(enumerator, name, code, bits) {name, {code, bits, 1}},
static const struct {
  const char *name;
  DLDataType type;
} dtypes[] = {OW_DTYPES(DESCRIBE)};

ow_dtype ow_dtype_from_dlpack(DLDataType type) {
  for (int k = 0; type.lanes == 1 && k < OW_DTYPE_COUNT; k++) {
    if (dtypes[k].type.code == type.code && dtypes[k].type.bits == type.bits) return k;
  }
  return OW_DTYPE_COUNT;
}

DLDataType ow_dtype_to_dlpack(ow_dtype dtype) { return dtypes[dtype].type; }
const char *ow_dtype_name(ow_dtype dtype) { return dtypes[dtype].name; }

void ow_view(ow_tensor *view, const DLTensor *tensor, const char *name) {
  // No address space is larger, and offsets in bytes then stay far from overflow.
  const int64_t limit = (int64_t)1 << 56;
  if (tensor->ndim < 0 || tensor->ndim > OW_MAX_DIMS) {
    ow_raise(OW_VALUE_ERROR, "%s has %d dimensions; supported: at most %d", name, tensor->ndim,
             OW_MAX_DIMS);
  }
  if (tensor->ndim && !tensor->shape) ow_raise(OW_VALUE_ERROR, "%s has a NULL shape", name);
  view->data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
  view->dtype = ow_dtype_from_dlpack(tensor->dtype);
  view->itemsize = tensor->dtype.bits / 8;
  view->ndim = tensor->ndim;
  int64_t count = 1, reach;
  for (int d = tensor->ndim - 1; d >= 0; d--) {
    int64_t size = view->shape[d] = tensor->shape[d];
    view->stride[d] = tensor->strides && size > 1 ? tensor->strides[d] : count;
    if (size < 0 || __builtin_mul_overflow(count, size ? size : 1, &count) || count > limit ||
        __builtin_mul_overflow(size, view->stride[d], &reach) || reach > limit || reach < -limit) {
      ow_raise(OW_VALUE_ERROR,
               "%s has shape %s; supported: sizes from 0, spanning at most 2^56 elements", name,
               ow_shape_text(tensor->ndim, tensor->shape).chars);
    }
  }
}

bool ow_is_contiguous(const ow_tensor *t) {
  int64_t expected = 1;
  for (int d = t->ndim - 1; d >= 0; d--) {
    if (t->shape[d] != 1 && t->stride[d] != expected) return ow_numel(t) == 0;
    expected *= t->shape[d];
  }
  return true;
}

void ow_set_contiguous_strides(ow_tensor *t) {
  int64_t stride = 1;
  for (int d = t->ndim - 1; d >= 0; d--) {
    t->stride[d] = stride;
    stride *= t->shape[d];
  }
}

void ow_space_add(ow_space *space, const ow_tensor *t, int ndim) {
  int64_t *stride = space->stride[space->count++];
  for (int d = 0, own = ndim - space->ndim; d < space->ndim; d++, own++) {
    stride[d] = own < 0 || t->shape[own] == 1 ? 0 : t->stride[own];
  }
}

static void move_dimension(ow_space *space, int to, int from) {
  space->shape[to] = space->shape[from];
  for (int k = 0; k < space->count; k++) space->stride[k][to] = space->stride[k][from];
}

static void swap(int64_t *a, int64_t *b) {
  int64_t kept = *a;
  *a = *b;
  *b = kept;
}

void ow_space_swap(ow_space *space, int a, int b) {
  swap(&space->shape[a], &space->shape[b]);
  for (int k = 0; k < space->count; k++) swap(&space->stride[k][a], &space->stride[k][b]);
}

void ow_space_simplify(ow_space *space, int lead, int min_ndim) {
  int ndim = 0;
  for (int d = 0; d < space->ndim; d++) {
    if (space->shape[d] == 1) continue;
    move_dimension(space, ndim, d);
    for (int at = ndim++; lead >= 0 && at > 0; at--) {
      if (ow_abs_i64(space->stride[lead][at - 1]) >= ow_abs_i64(space->stride[lead][at])) break;
      ow_space_swap(space, at - 1, at);
    }
  }

  int merged = 0;
  for (int d = 0; d < ndim; d++) {
    bool even = merged > 0;
    for (int k = 0; even && k < space->count; k++) {
      even = space->stride[k][merged - 1] == space->stride[k][d] * space->shape[d];
    }
    if (even) space->shape[d] *= space->shape[--merged];
    move_dimension(space, merged++, d);
  }

  int padding = merged < min_ndim ? min_ndim - merged : 0;
  space->ndim = merged + padding;
  for (int d = merged - 1; padding && d >= 0; d--) move_dimension(space, d + padding, d);
  for (int d = 0; d < padding; d++) {
    space->shape[d] = 1;
    for (int k = 0; k < space->count; k++) space->stride[k][d] = 0;
  }
}

bool ow_space_pair_transposed(ow_space *space) {
  int last = space->ndim - 1;
  for (int k = 0; k < space->count; k++) {
    if (ow_abs_i64(space->stride[k][last]) <= 1) continue;
    for (int d = 0; d < last; d++) {
      if (ow_abs_i64(space->stride[k][d]) != 1) continue;
      ow_space_swap(space, d, last - 1);
      return true;
    }
  }
  return false;
}
