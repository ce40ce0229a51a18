// matmul and both of its gradients are one computation: a batched GEMM of two stacks of matrices,
// summed wherever the result is broadcast. This plans it, for both devices.
#ifndef OPS_MATMUL_STACK_H_
#define OPS_MATMUL_STACK_H_

#include "opwright/gemm.h"
#include "opwright/sum.h"

typedef struct {
  ow_tensor batch;  // the leading dimensions
  ow_matrix first;
  int64_t rows, columns;
} stack;

// A tensor that lacks rows, or columns, has one.
static inline stack stack_of(const ow_tensor *t, bool has_rows, bool has_columns) {
  stack s = {*t, {t->data, t->dtype, 0, 0}, 1, 1};
  int *last = &s.batch.ndim;
  if (has_columns) s.columns = t->shape[--*last], s.first.column = t->stride[*last];
  if (has_rows) s.rows = t->shape[--*last], s.first.row = t->stride[*last];
  return s;
}

static inline stack transposed(stack s) {
  const stack swapped = {s.batch, ow_transposed(s.first), s.columns, s.rows};
  return swapped;
}

enum { LEFT, RIGHT, RESULT };

typedef struct {
  ow_sum_plan batches;
  ow_product first;
} stack_product;

// Makes the innermost dimension of `space` part of the matrices' dimension `size`, if it continues
// that evenly in tensors `x` and `y`, and tensor `broadcast` does not move along it.
static inline void fold_batch(ow_space *space, int64_t *size, int x, int64_t *x_stride, int y,
                              int64_t *y_stride, int broadcast) {
  const int last = space->ndim - 1;
  const int64_t x_next = space->stride[x][last], y_next = space->stride[y][last];
  if (space->shape[last] == 1 || space->stride[broadcast][last]) return;
  if (*size == 1) *x_stride = x_next, *y_stride = y_next;
  else if (x_next != *size * *x_stride || y_next != *size * *y_stride) return;
  *size *= space->shape[last];
  space->shape[last] = 1;
}

static inline stack_product plan_product(stack left, stack right, stack result) {
  const ow_tensor batches[] = {left.batch, right.batch, result.batch};
  const ow_product first = {left.rows,  right.columns, left.columns,
                            left.first, right.first,   result.first};
  stack_product plan;
  plan.first = first;
  ow_plan_sum(&plan.batches, batches, 3);
  ow_product *p = &plan.first;
  fold_batch(&plan.batches.kept, &p->m, LEFT, &p->a.row, RESULT, &p->c.row, RIGHT);
  fold_batch(&plan.batches.kept, &p->n, RIGHT, &p->b.column, RESULT, &p->c.column, LEFT);
  fold_batch(&plan.batches.summed, &p->k, LEFT, &p->a.column, RIGHT, &p->b.row, RESULT);
  return plan;
}

// Tensors with the shapes of a, of b and of their product.
typedef struct {
  stack a, b, product;
} stacks;

static inline stacks stacks_of(const ow_tensor *a, const ow_tensor *b, const ow_tensor *product) {
  const bool has_m = a->ndim > 1, has_n = b->ndim > 1;
  const stacks all = {stack_of(a, has_m, true), stack_of(b, true, has_n),
                      stack_of(product, has_m, has_n)};
  return all;
}

#endif
