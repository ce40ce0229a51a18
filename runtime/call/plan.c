// The checks on arguments that are the same for every operator.
#include <inttypes.h>
#include <string.h>

#include "opwright/infer.h"
#include "runtime/base/error.h"
#include "runtime/base/views.h"
#include "runtime/call/checks.h"

static ow_text dtype_list(uint32_t dtypes) {
  ow_text text = {""};
  for (int k = 0; k < OW_DTYPE_COUNT; k++) {
    if (dtypes & OW_DTYPE_BIT(k))
      ow_append(&text, "%s%s", text.chars[0] ? ", " : "", ow_dtype_name(k));
  }
  return text;
}

static int find_choice(const ow_param *param, const char *given) {
  for (int k = 0; param->choices[k]; k++) {
    if (!strcmp(given, param->choices[k])) return k;
  }
  ow_text all = {""};
  for (int k = 0; param->choices[k]; k++)
    ow_append(&all, "%s\"%s\"", k ? ", " : "", param->choices[k]);
  ow_raise(OW_VALUE_ERROR, "%s is \"%.60s\"; supported: %s", param->name, given, all.chars);
}

static void check_list(const ow_param *param, const void *items, int64_t count) {
  if (count < 0 || (count && !items))
    ow_raise(OW_VALUE_ERROR, "%s is not a valid list", param->name);
  if (param->length && count != param->length) {
    ow_raise(OW_VALUE_ERROR, "%s has %" PRId64 " items; expected %d", param->name, count,
             param->length);
  }
}

bool ow_is_none(const ow_call *call, int p) {
  const ow_param *param = &call->op->params[p];
  const ow_value *value = &call->args[p];
  return value->none || (param->type == OW_TENSOR && !value->tensor) ||
         (param->type == OW_CHOICE && !value->text);
}

// Fills in the call's views and choices. `given` gets each tensor as it came.
static void read_arguments(ow_call *call, const DLTensor **given) {
  const ow_op *op = call->op;
  for (int p = 0, t = 0; p < op->param_count; p++) {
    const ow_param *param = &op->params[p];
    const ow_value *value = &call->args[p];
    bool absent = ow_is_none(call, p);
    if (absent && !param->optional) ow_raise(OW_TYPE_ERROR, "%s is required", param->name);
    if (param->type == OW_TENSOR) {
      call->tensor_params[t] = param;
      given[t] = absent ? NULL : value->tensor;
      if (absent) call->tensors[t].ndim = -1;
      else ow_view(&call->tensors[t], value->tensor, param->name);
      t++;
    } else if (param->type == OW_CHOICE) {
      call->choices[p] = absent ? -1 : find_choice(param, value->text);
    } else if (param->type == OW_INTS && !absent) {
      check_list(param, value->ints.items, value->ints.count);
    } else if (param->type == OW_FLOATS && !absent) {
      check_list(param, value->floats.items, value->floats.count);
    }
  }
  for (int k = 0; k < op->output_count; k++) {
    call->tensor_params[op->input_count + k] = &op->params[op->param_count + k];
  }
}

DLDevice ow_device_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  return type == kDLCPU || type == kDLCUDAHost ? (DLDevice){kDLCPU, 0} : tensor->device;
}

void ow_expect_device(const ow_call *call, const DLTensor *tensor, const char *name) {
  DLDevice device = ow_device_of(tensor);
  if (device.device_type != call->device.device_type ||
      device.device_id != call->device.device_id) {
    ow_raise(OW_VALUE_ERROR, "%s is on %s, but %s is on %s; all tensors must be on one device",
             name, ow_device_text(device).chars, call->tensor_params[call->op->leading]->name,
             ow_device_text(call->device).chars);
  }
}

static bool allows(uint32_t dtypes, ow_dtype dtype) {
  return dtype != OW_DTYPE_COUNT && dtypes & OW_DTYPE_BIT(dtype);
}

static void check_leading(ow_call *call, const DLTensor *tensor) {
  const ow_op *op = call->op;
  const char *name = call->tensor_params[op->leading]->name;
  call->device = ow_device_of(tensor);
  call->dtype = call->tensors[op->leading].dtype;
  DLDeviceType type = call->device.device_type;
  uint32_t dtypes = type == kDLCPU ? op->cpu_dtypes : type == kDLCUDA ? op->cuda_dtypes : 0;
  if (!dtypes) {
    ow_raise(OW_VALUE_ERROR, "%s is on %s; supported: %s", name, ow_device_text(call->device).chars,
             !op->cpu_dtypes   ? "cuda"
             : op->cuda_dtypes ? "cpu, cuda"
                               : "cpu");
  }
  if (!allows(dtypes, call->dtype)) {
    ow_raise(OW_TYPE_ERROR, "%s has dtype %s; supported%s: %s", name,
             ow_dlpack_dtype_text(tensor->dtype).chars, type == kDLCUDA ? " on cuda" : "",
             dtype_list(dtypes).chars);
  }
}

// A written argument cannot be broadcast.
static void check_updated(const ow_call *call, int result) {
  const int t = call->tensor_params[call->op->input_count + result]->updates - 1;
  if (t < 0) return;
  const ow_tensor *view = &call->tensors[t];
  const ow_spec *spec = &call->specs[result];
  if (view->ndim == spec->ndim && !memcmp(view->shape, spec->shape, spec->ndim * sizeof(int64_t)))
    return;
  ow_raise(OW_VALUE_ERROR, "%s has shape %s; it is written, so it needs the result's shape %s",
           call->tensor_params[t]->name, ow_shape_text(view->ndim, view->shape).chars,
           ow_shape_text(spec->ndim, spec->shape).chars);
}

static void plan(void *context) {
  ow_call *call = context;
  const ow_op *op = call->op;
  const DLTensor *given[OW_MAX_TENSORS];
  read_arguments(call, given);
  check_leading(call, given[op->leading]);
  for (int t = 0; t < op->input_count; t++) {
    if (!given[t]) continue;
    const ow_param *param = call->tensor_params[t];
    ow_expect_device(call, given[t], param->name);
    bool follows = param->dtypes & OW_LEADING_DTYPE;
    uint32_t dtypes = param->dtypes | (follows ? OW_DTYPE_BIT(call->dtype) : 0);
    if (!allows(dtypes, call->tensors[t].dtype)) {
      ow_raise(OW_TYPE_ERROR, "%s has dtype %s; supported: %s%s%s", param->name,
               ow_dlpack_dtype_text(given[t]->dtype).chars, dtype_list(dtypes).chars,
               follows ? ", to match " : "", follows ? call->tensor_params[op->leading]->name : "");
    }
  }
  op->infer(call);
  for (int k = 0; k < op->output_count; k++) check_updated(call, k);
}

static ow_status plan_at(int position, ow_call *call, const ow_op *op, const ow_value *args) {
  if (op->abi_version != OW_ABI_VERSION) {
    return ow_fail(OW_VALUE_ERROR,
                   "%s: built for runtime ABI %d, but this runtime has %d; rebuild it", op->name,
                   op->abi_version, OW_ABI_VERSION);
  }
  call->op = op;
  call->args = args;
  call->batch_source = call->axis = -1;
  call->batch_ndim = 0;
  call->position = position;
  call->next = NULL;
  ow_status status = ow_protect(plan, call);
  if (status) ow_prefix_error(op->name, position);
  return status;
}

ow_status ow_plan(ow_call *call, const ow_op *op, const ow_value *args) {
  return plan_at(-1, call, op, args);
}

ow_status ow_plan_next(ow_call *call, ow_call *previous, const ow_op *op, const ow_value *args) {
  ow_status status = plan_at(previous ? previous->position + 1 : 0, call, op, args);
  if (status || !previous) return status;
  const char *name = op->params[0].name;
  if (call->dtype != previous->dtype) {
    status = ow_fail(OW_TYPE_ERROR, "%s has dtype %s, and those before it %s; a list has one dtype",
                     name, ow_dtype_name(call->dtype), ow_dtype_name(previous->dtype));
  } else if (memcmp(&call->device, &previous->device, sizeof call->device)) {
    status =
        ow_fail(OW_VALUE_ERROR, "%s is on %s, and those before it on %s; a list is on one device",
                name, ow_device_text(call->device).chars, ow_device_text(previous->device).chars);
  }
  if (status) ow_prefix_error(op->name, call->position);
  else previous->next = call;
  return status;
}

ow_status ow_infer(const ow_op *op, const ow_value *args, ow_spec *specs) {
  if (!specs) return ow_fail(OW_TYPE_ERROR, "%s: specs is required", op->name);
  ow_call call;
  ow_status status = ow_plan(&call, op, args);
  if (!status) memcpy(specs, call.specs, op->output_count * sizeof *specs);
  return status;
}
