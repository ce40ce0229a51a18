// A custom kernel takes whole strided tensors, and splits its own work with ow_parallel_for.
#ifndef OPWRIGHT_KINDS_CUSTOM_H_
#define OPWRIGHT_KINDS_CUSTOM_H_

#include "opwright/op.h"
#include "opwright/task.h"

typedef struct {
  void (*run)(const ow_call *call);
} ow_custom_kernel;

// Whether the kernel is to get a row-major copy of tensor `t`.
static inline bool ow_must_be_packed(const ow_call *call, int t) {
  return call->tensor_params[t]->contiguous && call->tensors[t].ndim >= 0 &&
         !ow_is_contiguous(&call->tensors[t]);
}

// Of an operator whose last output is a count: whether any other has elements.
static inline bool ow_has_room(const ow_call *call) {
  const ow_tensor *results = call->tensors + call->op->input_count;
  for (int k = 0; k < call->op->output_count - 1; k++) {
    if (ow_numel(&results[k])) return true;
  }
  return false;
}

// Stores that count, which is of the rows of tensor `t`.
static inline void ow_set_count(const ow_call *call, int t, int64_t count) {
  if (count < 0 || count > call->tensors[t].shape[0]) {
    ow_raise(OW_VALUE_ERROR, "its kernel gave the count %lld, and %s has room for %lld",
             (long long)count, call->tensor_params[t]->name, (long long)call->tensors[t].shape[0]);
  }
  *(int64_t *)call->tensors[call->op->input_count + call->op->output_count - 1].data = count;
}

#endif
