#include "request.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

#include "wire.h"

// A reply's status when the case itself could not be set up.
enum { NO_ROOM = -1, MESSAGE_BYTES = 4096 };

// After a fault on a GPU every later call fails too, so only a new process can go on.
static ow_status survivable(ow_status status) {
  if (status == OW_DEVICE_ERROR) errx(1, "%s", ow_last_error());
  return status;
}

static const DLTensor *read_tensor(request *r) {
  int64_t same_as = read_integer(), size;
  if (same_as >= 0) return &r->tensors[same_as].tensor;
  guarded *g = &r->tensors[r->count++];
  const ow_device *device = g->device = r->device;
  g->tensor.dtype.code = read_integer();
  g->tensor.dtype.bits = read_integer();
  g->tensor.dtype.lanes = 1;
  // A case may claim another device, to see it refused.
  int64_t claimed = read_integer(), offset = read_integer();
  g->tensor.device = claimed  ? (DLDevice){claimed, 0}
                     : device ? (DLDevice){kDLCUDA, device->id}
                              : (DLDevice){kDLCPU, 0};
  g->tensor.shape = read_bytes(&size);
  g->tensor.ndim = size / sizeof(int64_t);
  g->tensor.strides = read_bytes(NULL);
  const void *elements = read_bytes(&size);
  if (survivable(guarded_create(g, offset, size ? elements : NULL, r->poison))) r->no_room = true;
  return &g->tensor;
}

static ow_value read_value(request *r, ow_param_type type) {
  ow_value value = {.none = read_integer()};
  if (value.none) return value;
  switch (type) {
    case OW_TENSOR: value.tensor = read_tensor(r); break;
    case OW_CHOICE: value.text = read_bytes(NULL); break;
    case OW_INTS:
      value.ints.items = read_bytes(&value.ints.count);
      value.ints.count /= sizeof(int64_t);
      break;
    case OW_FLOATS:
      value.floats.items = read_bytes(&value.floats.count);
      value.floats.count /= sizeof(double);
      break;
    default: value.integer = read_integer();  // for OW_FLOAT, the bits of the double
  }
  return value;
}

request *request_read(const ow_op *op, const ow_device *device, int poison) {
  request *r = request_memory(sizeof *r);
  *r = (request){op, device, poison, read_integer(), .message = request_memory(MESSAGE_BYTES)};
  r->items = request_memory(r->item_count * sizeof(item));
  r->tensors =
      request_memory(r->item_count * (op->input_count + op->output_count) * sizeof(guarded));
  for (item *own = r->items; own < r->items + r->item_count; own++) {
    for (int p = 0; p < op->param_count; p++) own->args[p] = read_value(r, op->params[p].type);
    for (int k = 0; k < op->output_count; k++) own->outputs[k] = read_tensor(r);
    for (int k = 1; r->item_count > 1 && k < op->output_count; k++)
      own->args[op->param_count + k - 1].tensor = own->outputs[k];
  }
  return r;
}

static const DLTensor *read_item(const void *items, int64_t index, ow_value *args) {
  const item *own = (const item *)items + index;
  memcpy(args, own->args, sizeof own->args);
  return own->outputs[0];
}

ow_status request_call(const request *r, ow_launcher launcher) {
  void *stream = r->device ? r->device->stream : NULL;
  if (r->item_count == 1)
    return ow_invoke(r->op, r->items->args, r->items->outputs, launcher, stream);
  return ow_invoke_list(r->op, r->items, r->item_count, read_item, launcher, stream);
}

bool request_is_output(const request *r, const guarded *g) {
  bool found = false;
  for (const item *own = r->items; own < r->items + r->item_count; own++) {
    for (int k = 0; k < r->op->output_count; k++) found |= own->outputs[k] == &g->tensor;
  }
  return found;
}

void request_fence(const request *r, bool on) {
  for (int t = 0; t < r->count; t++) guarded_fence(&r->tensors[t], on);
}

void request_end(request *r, ow_status status) {
  r->status = survivable(status);
  if (status) snprintf(r->message, MESSAGE_BYTES, "%s", ow_last_error());
}

void request_reply(request *r) {
  write_integer(r->no_room ? NO_ROOM : (int)r->status);
  write_text(r->no_room ? ow_last_error() : r->message);
  for (guarded *g = r->tensors; g < r->tensors + r->count; g++) {
    const size_t size = !r->no_room && request_is_output(r, g) ? g->bytes : 0;
    char *elements = request_memory(size);
    if (size) guarded_gather(g, elements);
    write_integer(r->no_room ? 0 : guarded_changes(g));
    write_bytes(elements, size);
    guarded_destroy(g);
  }
}
