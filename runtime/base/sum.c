#include "opwright/sum.h"

void ow_plan_sum(ow_sum_plan *plan, const ow_tensor *tensors, int count) {
  ow_space *kept = &plan->kept, *summed = &plan->summed;
  const ow_tensor *result = &tensors[count - 1];
  int ndim = 0;
  for (int t = 0; t < count; t++) ndim = (int)ow_max_i64(ndim, tensors[t].ndim);
  kept->ndim = summed->ndim = ndim;
  kept->count = summed->count = 0;
  for (int d = 0; d < ndim; d++) {
    const int back = ndim - d;
    kept->shape[d] = back <= result->ndim ? ow_size(result, -back) : 1;
    summed->shape[d] = 1;
    for (const ow_tensor *t = tensors; kept->shape[d] == 1 && t < result; t++) {
      if (back <= t->ndim && ow_size(t, -back) != 1) summed->shape[d] = ow_size(t, -back);
    }
  }
  for (int t = 0; t < count; t++) {
    ow_space_add(kept, &tensors[t], tensors[t].ndim);
    ow_space_add(summed, &tensors[t], tensors[t].ndim);
  }
  ow_space_simplify(kept, 0, 1);
  ow_space_simplify(summed, 0, 1);
}
