// The strided view that kernels work on.
#ifndef OPWRIGHT_TENSOR_H_
#define OPWRIGHT_TENSOR_H_

#include "opwright/api.h"
#include "opwright/tables.h"

typedef struct {
  void *data;  // the element at index 0 of every dimension
  ow_dtype dtype;
  int32_t itemsize;
  int32_t ndim;
  int64_t shape[OW_MAX_DIMS];
  int64_t stride[OW_MAX_DIMS];  // in elements; may be zero or negative
} ow_tensor;

static inline int64_t ow_min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t ow_max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t ow_abs_i64(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t ow_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t ow_round_up(int64_t n, int64_t unit) { return ow_ceil_div(n, unit) * unit; }

// The size of a dimension. A negative `dim` counts from the end.
static inline int64_t ow_size(const ow_tensor *t, int dim) {
  return t->shape[dim < 0 ? dim + t->ndim : dim];
}

static inline int64_t ow_numel(const ow_tensor *t) {
  int64_t count = 1;
  for (int d = 0; d < t->ndim; d++) count *= t->shape[d];
  return count;
}

// The offset, in elements, of the `index`th element in row-major order.
static inline int64_t ow_offset(const ow_tensor *t, int64_t index) {
  int64_t offset = 0;
  for (int d = t->ndim - 1; d > 0; d--) {
    offset += index % t->shape[d] * t->stride[d];
    index /= t->shape[d];
  }
  return t->ndim ? offset + index * t->stride[0] : 0;
}

// OW_DTYPE_COUNT for a type that is not in OW_DTYPES.
OW_API ow_dtype ow_dtype_from_dlpack(DLDataType type);
OW_API DLDataType ow_dtype_to_dlpack(ow_dtype dtype);
OW_API const char *ow_dtype_name(ow_dtype dtype);

OW_API bool ow_is_contiguous(const ow_tensor *t);

// Gives `t` the strides of a row-major array of its shape.
OW_API void ow_set_contiguous_strides(ow_tensor *t);

// Strides of several tensors over one index space.
enum { OW_MAX_TENSORS = 12 };
typedef struct {
  int32_t ndim, count;
  int64_t shape[OW_MAX_DIMS];
  int64_t stride[OW_MAX_TENSORS][OW_MAX_DIMS];
} ow_space;

// Adds the first `ndim` dimensions of `t` to the space, broadcast to its shape.
OW_API void ow_space_add(ow_space *space, const ow_tensor *t, int ndim);

// Drops dimensions of size 1, orders the rest as tensor `lead` lies in memory (a negative `lead`
// keeps the order), and merges those that every tensor steps through evenly. Pads to `min_ndim`.
OW_API void ow_space_simplify(ow_space *space, int lead, int min_ndim);

// Each tensor's offset at the `index`th point of the first `ndim` dimensions.
static inline void ow_space_offsets(const ow_space *space, int ndim, int64_t index,
                                    int64_t *offsets) {
  for (int k = 0; k < space->count; k++) offsets[k] = 0;
  for (int d = ndim - 1; d >= 0 && index; d--) {
    int64_t at = d ? index % space->shape[d] : index;
    if (d) index /= space->shape[d];
    for (int k = 0; k < space->count; k++) offsets[k] += at * space->stride[k][d];
  }
}

#endif
