#include "opwright/kinds/reduction.h"

#include <string.h>

void ow_plan_reduction(const ow_call *call, ow_sum_plan *plan, bool in_order) {
  const int count = call->op->input_count + call->op->output_count;
  if (call->axis < 0) return ow_plan_sum(plan, call->tensors, count);
  ow_space *kept = &plan->kept, *summed = &plan->summed;
  kept->ndim = call->batch_ndim, summed->ndim = 1;
  kept->count = summed->count = count;
  memcpy(kept->shape, call->batch, call->batch_ndim * sizeof(int64_t));
  summed->shape[0] = ow_row_length(call, 0);
  for (int t = 0; t < count; t++) {
    const ow_tensor *view = &call->tensors[t];
    const bool has_axis = view->ndim > kept->ndim;
    summed->stride[t][0] = ow_row_length(call, t) > 1 ? view->stride[call->axis] : 1;
    for (int d = 0; d < kept->ndim; d++)
      kept->stride[t][d] = view->ndim < 0 ? 0 : view->stride[d + (has_axis && d >= call->axis)];
  }
  ow_space_simplify(kept, in_order ? -1 : 0, 1);
}
