// How a reduction's tensors are cut into rows.
#ifndef OPWRIGHT_KINDS_REDUCTION_H_
#define OPWRIGHT_KINDS_REDUCTION_H_

#include "opwright/op.h"
#include "opwright/sum.h"

// `kept` numbers the rows, and `summed` runs along one row of the first tensor. Both have every
// tensor's strides. With `in_order`, the rows are numbered as their indices are, and not as they
// lie.
OW_API void ow_plan_reduction(const ow_call *call, ow_sum_plan *plan, bool in_order);

#endif
