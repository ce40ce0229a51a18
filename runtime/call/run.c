// The checks on outputs and memory, and the step from a planned call to its kernel.
#include <string.h>

#include "opwright/copy.h"
#include "opwright/kinds/custom.h"
#include "opwright/nvtx.h"
#include "runtime/base/error.h"
#include "runtime/base/isa.h"
#include "runtime/base/threads.h"
#include "runtime/base/views.h"
#include "runtime/call/checks.h"
#include "runtime/call/drivers.h"

typedef struct {
  ow_call *call;
  const DLTensor *const *outputs;
  ow_launcher launcher;
  int position;  // of the image of a list that is being checked, or -1
} request;

static void read_output(ow_call *call, int k, const DLTensor *given) {
  int t = call->op->input_count + k;
  const char *name = call->tensor_params[t]->name;
  const ow_spec *spec = &call->specs[k];
  ow_tensor *out = &call->tensors[t];
  if (!given) ow_raise(OW_TYPE_ERROR, "%s is required", name);
  ow_view(out, given, name);
  ow_expect_device(call, given, name);
  if (out->dtype != ow_dtype_from_dlpack(spec->dtype)) {
    ow_raise(OW_TYPE_ERROR, "%s has dtype %s; the result has dtype %s", name,
             ow_dlpack_dtype_text(given->dtype).chars, ow_dlpack_dtype_text(spec->dtype).chars);
  }
  if (out->ndim != spec->ndim || memcmp(out->shape, spec->shape, spec->ndim * sizeof(int64_t))) {
    ow_raise(OW_VALUE_ERROR, "%s has shape %s; the result has shape %s", name,
             ow_shape_text(out->ndim, out->shape).chars,
             ow_shape_text(spec->ndim, spec->shape).chars);
  }
}

static void read_outputs(void *context) {
  const request *r = context;
  for (int k = 0; k < r->call->op->output_count; k++) read_output(r->call, k, r->outputs[k]);
}

ow_status ow_check_outputs(ow_call *call, const DLTensor *const *outputs) {
  ow_status status = ow_protect(read_outputs, &(request){call, outputs, NULL, -1});
  if (status) ow_prefix_error(call->op->name, -1);
  return status;
}

static void check_overlap(const ow_call *call, int t) {
  const ow_tensor *out = &call->tensors[t];
  const int updated = call->tensor_params[t]->updates - 1;
  const bool in_place = updated >= 0 && ow_same_view(out, &call->tensors[updated]);
  const char *name = call->tensor_params[in_place ? updated : t]->name;
  if (ow_overlaps_itself(out)) {
    ow_raise(
        OW_VALUE_ERROR,
        "%s has shape %s and strides %s, so its elements may overlap; each needs memory of its own",
        name, ow_shape_text(out->ndim, out->shape).chars,
        ow_shape_text(out->ndim, out->stride).chars);
  }
  for (int other = 0; other < t; other++) {
    const ow_tensor *view = ow_optional(&call->tensors[other]);
    bool may_coincide =
        other == updated || (call->op->elementwise && other < call->op->input_count);
    if (!view || (may_coincide && ow_same_view(out, view)) || !ow_overlap(out, view)) continue;
    ow_raise(OW_VALUE_ERROR, "%s overlaps %s in memory; pass separate memory%s", name,
             call->tensor_params[other]->name, may_coincide ? ", or the very same view" : "");
  }
}

static bool is_aligned(const ow_tensor *t) {
  return t->ndim < 0 || ((uintptr_t)t->data & (t->itemsize - 1)) == 0;
}

// An output, and the aligned memory that stands in for it.
typedef struct stand_in {
  ow_tensor original;
  const ow_tensor *aligned;
  struct stand_in *earlier;
} stand_in;

void ow_copy_written(const ow_call *call) {
  const ow_op *op = call->op;
  for (int t = op->input_count; t < op->input_count + op->output_count; t++) {
    const int from = call->tensor_params[t]->updates - 1;
    if (from >= 0 && !ow_same_view(&call->tensors[t], &call->tensors[from]))
      ow_copy(&call->tensors[t], &call->tensors[from]);
  }
}

// NumPy can view a byte buffer at any offset. Kernels get an aligned copy of such a tensor, and of
// one that is not contiguous where they ask for that.
static void run_on_cpu(void *context) {
  ow_call *first = context;
  const ow_op *op = first->op;
  ow_check_thread_setting();
  const void *kernel = ow_kernel_of(op, ow_current_isa(), first->dtype);
  stand_in *latest = NULL;
  for (ow_call *call = first; call; call = call->next) {
    call->kernel = kernel;
    for (int t = 0; t < op->input_count + op->output_count; t++) {
      if (is_aligned(&call->tensors[t]) && !ow_must_be_packed(call, t)) continue;
      const stand_in this = {call->tensors[t], &call->tensors[t], latest};
      call->tensors[t] = ow_scratch_like(&this.original);
      if (t < op->input_count) ow_copy(this.aligned, &this.original);
      else latest = memcpy(ow_scratch(stand_in, 1), &this, sizeof this);
    }
  }
  op->run(first);
  for (; latest; latest = latest->earlier) ow_copy(&latest->original, latest->aligned);
}

// Tells whether any output has elements.
static bool check_memory(const ow_call *call, bool on_cuda) {
  int inputs = call->op->input_count, count = inputs + call->op->output_count;
  bool any_work = false;
  for (int t = 0; t < count; t++) {
    const ow_tensor *view = ow_optional(&call->tensors[t]);
    const char *name = call->tensor_params[t]->name;
    if (!view || !ow_numel(view)) continue;
    if (!view->data) ow_raise(OW_VALUE_ERROR, "%s has elements but no data", name);
    if (on_cuda && !is_aligned(view)) {
      ow_raise(OW_VALUE_ERROR, "%s is not aligned to its %d-byte elements, as cuda needs", name,
               view->itemsize);
    }
    if (t >= inputs) check_overlap(call, t), any_work = true;
  }
  return any_work;
}

static void run(void *context) {
  request *r = context;
  ow_call *first = r->call;
  const char *leading = first->tensor_params[first->op->leading]->name;
  bool on_cuda = first->device.device_type == kDLCUDA, any_work = false;
  if (on_cuda != (r->launcher != NULL)) {
    ow_raise(OW_VALUE_ERROR, "%s is on %s, but this entry point is for %s tensors", leading,
             ow_device_text(first->device).chars, on_cuda ? "cpu" : "cuda");
  }
  for (; r->call; r->call = r->call->next, r->outputs += first->op->output_count) {
    r->position = r->call->position;
    read_outputs(r);
    any_work |= check_memory(r->call, on_cuda);
  }
  r->position = -1;
  if (!any_work) return;
  if (first->next) ow_check_list_overlap(first);
  ow_range_push(first->op->kernel_range);
  ow_status status = on_cuda ? r->launcher(first) : ow_protect(run_on_cpu, first);
  ow_range_pop();
  if (status) ow_raise(status, "%s", ow_last_error());
}

ow_status ow_run(ow_call *call, const DLTensor *const *outputs, ow_launcher launcher,
                 void *stream) {
  call->stream = stream;
  request r = {call, outputs, launcher, -1};
  ow_range_push(call->op->entry_range);
  ow_status status = ow_protect(run, &r);
  ow_range_pop();
  if (status) ow_prefix_error(call->op->name, r.position);
  return status;
}

ow_status ow_invoke(const ow_op *op, const ow_value *args, const DLTensor *const *outputs,
                    ow_launcher launcher, void *stream) {
  ow_call call;
  ow_status status = ow_plan(&call, op, args);
  return status ? status : ow_run(&call, outputs, launcher, stream);
}

void ow_run_custom(ow_call *call) {
  ow_copy_written(call);
  ((const ow_custom_kernel *)call->kernel)->run(call);
}
