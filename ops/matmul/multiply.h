// A planned product of stacks, on the runtime's GEMM.
#ifndef OPS_MATMUL_MULTIPLY_H_
#define OPS_MATMUL_MULTIPLY_H_

#include "opwright/kernel.h"
#include "stack.h"

static ow_product product_at(ow_product p, const ow_space *space, int64_t index) {
  int64_t offsets[OW_MAX_TENSORS];
  ow_space_offsets(space, space->ndim, index, offsets);
  p.a.data = (ow_t *)p.a.data + offsets[LEFT];
  p.b.data = (ow_t *)p.b.data + offsets[RIGHT];
  p.c.data = (ow_t *)p.c.data + offsets[RESULT];
  return p;
}

static void multiply_batches(void *context, int64_t begin, int64_t end) {
  const stack_product *plan = context;
  const int64_t terms = ow_space_size(&plan->batches.summed);
  // All terms but the last are added up here, so that half types are rounded once.
  ow_matrix sums = {NULL, sizeof(ow_real) == 8 ? ow_float64 : ow_float32, plan->first.n, 1};
  if (terms > 1) sums.data = ow_scratch(ow_real, plan->first.m * plan->first.n);
  for (int64_t index = begin; index < end; index++) {
    ow_product first = product_at(plan->first, &plan->batches.kept, index);
    if (!terms) first.k = 0;
    for (int64_t term = 0; !term || term < terms; term++) {
      ow_product p = product_at(first, &plan->batches.summed, term);
      if (term) p.bias = sums;
      if (term + 1 < terms) p.c = sums;
      ow_gemm(&p);
    }
  }
}

static void multiply(stack_product plan) {
  ow_parallel_products(&plan.first, ow_space_size(&plan.batches.kept), multiply_batches, &plan);
}

#endif
