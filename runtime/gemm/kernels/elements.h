// Matrices of any floating dtype, read and written as ow_real.
#ifndef OPWRIGHT_RUNTIME_GEMM_KERNELS_ELEMENTS_H_
#define OPWRIGHT_RUNTIME_GEMM_KERNELS_ELEMENTS_H_

#include "opwright/gemm.h"
#include "opwright/gemm/tile.h"

// A sum is cut into chains of this many products, which are then added in order.
enum { CHAIN = 256 };

// BY_DTYPE calls an inline function with the dtype as a constant first argument.
#if HAS_HALVES
#define BY_DTYPE(dtype, function, ...)                         \
  ((dtype) == ow_float32   ? function(ow_float32, __VA_ARGS__) \
   : (dtype) == ow_float16 ? function(ow_float16, __VA_ARGS__) \
                           : function(ow_bfloat16, __VA_ARGS__))
#define AS_STORED(dtype, access, p, ...)                        \
  ((dtype) == ow_float32   ? access((float *)(p), __VA_ARGS__)  \
   : (dtype) == ow_float16 ? access((ow_f16 *)(p), __VA_ARGS__) \
                           : access((ow_bf16 *)(p), __VA_ARGS__))
#else
#define BY_DTYPE(dtype, function, ...) function(ow_float64, __VA_ARGS__)
#define AS_STORED(dtype, access, p, ...) access((double *)(p), __VA_ARGS__)
#endif

OW_INLINE ow_vec load_as(ow_dtype dtype, const void *p, ow_index i) {
  return AS_STORED(dtype, ow_load, p, i);
}
OW_INLINE void store_as(ow_dtype dtype, void *p, ow_index i, ow_vec v) {
  AS_STORED(dtype, ow_store, p, i, v);
}

OW_INLINE int64_t size_of(ow_dtype dtype) { return dtype == OW_DTYPE ? sizeof(ow_real) : 2; }

// The part of `x` that starts at a row and a column.
OW_INLINE ow_matrix submatrix(ow_matrix x, int64_t row, int64_t column) {
  if (x.data) x.data = (char *)x.data + (row * x.row + column * x.column) * size_of(x.dtype);
  return x;
}

// Of `count` elements, those in the vector that starts at `offset`.
OW_INLINE ow_index lanes_at(int64_t offset, int64_t count) {
  return (ow_index){offset, (int)ow_min_i64(count - offset, OW_LANES)};
}

OW_INLINE void read_row_as(ow_dtype dtype, ow_real *to, ow_matrix x, int64_t count) {
  if (x.column == 1) {
    OW_FOR(i, ow_row_of(count), ow_store(to, i, load_as(dtype, x.data, i)));
    return;
  }
  for (int64_t k = 0; k < count; k++)
    to[k] = load_as(dtype, submatrix(x, 0, k).data, (ow_index){0, 1})[0];
}

OW_INLINE void write_row_as(ow_dtype dtype, ow_matrix x, const ow_real *from, int64_t count) {
  if (x.column == 1) {
    OW_FOR(i, ow_row_of(count), store_as(dtype, x.data, i, ow_load(from, i)));
    return;
  }
  for (int64_t k = 0; k < count; k++)
    store_as(dtype, submatrix(x, 0, k).data, (ow_index){0, 1}, ow_splat(from[k]));
}

// The first `count` elements of the first row of `x`.
static __attribute__((unused)) void read_row(ow_real *to, const ow_matrix *x, int64_t row,
                                             int64_t count) {
  BY_DTYPE(x->dtype, read_row_as, to, submatrix(*x, row, 0), count);
}
static __attribute__((unused)) void write_row(const ow_matrix *x, int64_t row, const ow_real *from,
                                              int64_t count) {
  BY_DTYPE(x->dtype, write_row_as, submatrix(*x, row, 0), from, count);
}

#endif
