// Which elements of a gradient go into each element of its sum. It serves both devices.
#ifndef OPS_ADD_TERMS_H_
#define OPS_ADD_TERMS_H_

#include "opwright/tensor.h"

// Both spaces hold the gradient's strides first; `kept` then has the result's.
typedef struct {
  ow_space kept, summed;
  int64_t results, terms;  // how many points each has
} sum_plan;

static inline sum_plan plan_sum(const ow_tensor *grad, const ow_tensor *out) {
  sum_plan plan;
  ow_space *kept = &plan.kept, *summed = &plan.summed;
  kept->count = summed->count = 0;
  kept->ndim = summed->ndim = grad->ndim > out->ndim ? grad->ndim : out->ndim;
  plan.results = plan.terms = 1;
  for (int d = 0; d < kept->ndim; d++) {
    const int back = kept->ndim - d;
    kept->shape[d] = back <= out->ndim ? ow_size(out, -back) : 1;
    summed->shape[d] = kept->shape[d] == 1 && back <= grad->ndim ? ow_size(grad, -back) : 1;
    plan.results *= kept->shape[d];
    plan.terms *= summed->shape[d];
  }
  ow_space_add(kept, grad, grad->ndim);
  ow_space_add(kept, out, out->ndim);
  ow_space_add(summed, grad, grad->ndim);
  ow_space_simplify(kept, 0, 1);
  ow_space_simplify(summed, 0, 1);
  return plan;
}

#endif
