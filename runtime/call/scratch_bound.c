// The most scratch memory that an operator's call takes: its driver's and its kernel's.
#include <string.h>

#include "drivers.h"
#include "opwright/task.h"

// Each request is rounded up to a cache line. A kernel that holds more than 64 allows for that.
enum { ROUNDING = 64 * 64 };

typedef struct {
  ow_call call;
  ow_kernel_scratch of_kernel;
  ow_scratch_size *size;
} request;

static void add_up(void *context) {
  request *r = context;
  ow_call *call = &r->call;
  bool any_work = false;
  for (int k = 0; k < call->op->output_count; k++) {
    const ow_spec *spec = &call->specs[k];
    ow_tensor *out = &call->tensors[call->op->input_count + k];
    *out = (ow_tensor){NULL, ow_dtype_from_dlpack(spec->dtype), spec->dtype.bits / 8, spec->ndim};
    memcpy(out->shape, spec->shape, spec->ndim * sizeof(int64_t));
    any_work |= ow_numel(out) > 0;
  }
  if (!any_work) return;
  ow_scratch_size driver = {0}, kernel = {0};
  if (call->op->run == ow_run_elementwise) driver = ow_elementwise_scratch(call);
  if (call->op->run == ow_run_rowwise) driver = ow_rowwise_scratch(call);
  if (call->op->run == ow_run_image) driver = ow_image_scratch(call);
  if (call->op->run == ow_run_fold) driver = ow_fold_scratch(call);
  if (call->op->run == ow_run_whole_rows) driver = ow_whole_rows_scratch(call);
  if (call->op->run == ow_run_image_set) driver = ow_image_set_scratch(call);
  for (int t = 0; t < call->op->input_count + call->op->output_count; t++) {
    if (call->tensor_params[t]->contiguous && call->tensors[t].ndim >= 0)
      driver.shared += ow_bytes_of(&call->tensors[t]) + sizeof(ow_tensor) * 2;
  }
  if (r->of_kernel) kernel = r->of_kernel(call);
  r->size->shared = driver.shared + kernel.shared + ROUNDING;
  r->size->thread = driver.thread + kernel.thread + ROUNDING;
}

ow_status ow_scratch_bound(const ow_op *op, const ow_value *args, ow_kernel_scratch of_kernel,
                           ow_scratch_size *size) {
  request r = {.of_kernel = of_kernel, .size = size};
  *size = (ow_scratch_size){0};
  const ow_status status = ow_plan(&r.call, op, args);
  return status ? status : ow_protect(add_up, &r);
}
