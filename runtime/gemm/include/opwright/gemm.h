// The runtime's matrix product: c = activation(a b + bias).
#ifndef OPWRIGHT_GEMM_H_
#define OPWRIGHT_GEMM_H_

#include "opwright/task.h"
#include "opwright/tensor.h"

typedef struct {
  void *data;
  ow_dtype dtype;
  int64_t row, column;  // strides in elements; may be zero or negative
} ow_matrix;

typedef enum { OW_IDENTITY, OW_RELU, OW_GELU, OW_GELU_TANH, OW_SILU } ow_activation;

// The matrices are all float64, or any mix of float32, float16 and bfloat16, which is summed in
// float32 and rounded once.
typedef struct {
  int64_t m, n, k;  // a is m x k, b is k x n, and c is m x n
  ow_matrix a, b, c;
  ow_matrix bias;  // m x n, or no data. A stride of 0 repeats it. It may be c itself.
  ow_activation activation;
} ow_product;

static inline ow_matrix ow_transposed(ow_matrix x) {
  return (ow_matrix){x.data, x.dtype, x.column, x.row};
}

// Uses every thread, or within a task that task's own. The bits of the result depend on the sizes
// and the strides, and not on the ISA or the threads. Call it inside an operator or ow_protect.
OW_API void ow_gemm(const ow_product *product);

// ow_parallel_for over `count` items that each call ow_gemm with the sizes of `like`. The threads
// take whole products, unless those are few and large enough to be shared.
OW_API void ow_parallel_products(const ow_product *like, int64_t count, ow_task task,
                                 void *context);

// `count` products like `first`, each of them so many elements after the one before.
OW_API void ow_gemm_batch(const ow_product *first, int64_t count, int64_t a_step, int64_t b_step,
                          int64_t c_step, int64_t bias_step);

// The most scratch memory that a thread takes for products whose m and n are at most `side`, and
// whose sums have `real` bytes.
OW_API int64_t ow_gemm_scratch_bytes(int64_t side, int64_t k, int64_t real);

#endif
