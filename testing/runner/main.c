// Runs test cases for one operator, in a process of its own, so that a crash is just a failed case.
//
//   runner NAME LIBRARY [DEVICE_LIBRARY CUDA_LIBRARY]
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "guarded.h"
#include "meter.h"
#include "opwright/op.h"
#include "wire.h"

// A reply's status when the case itself could not be set up.
enum { NO_ROOM = -1 };

static const ow_op *op;
static ow_launcher launcher;
static ow_kernel_scratch kernel_scratch;
static ow_device opened, *device;

// One call, or one image of a list.
typedef struct {
  ow_value args[OW_MAX_PARAMS];
  const DLTensor *outputs[OW_MAX_OUTPUTS];
} item;

typedef struct {
  int poison;
  bool in_graph;
  int item_count;  // more than one make a list
  item *items;
  int count;
  guarded *tensors;
  bool no_room;
} request;

static void *look_for(const char *library, const char *prefix, const char *name) {
  char symbol[128];
  snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
  void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
  return handle ? dlsym(handle, symbol) : NULL;
}

static void *find(const char *library, const char *prefix, const char *name) {
  void *found = look_for(library, prefix, name);
  if (!found) errx(2, "%s", dlerror());
  return found;
}

// After a fault on a GPU every later call fails too, so only a new process can go on.
static ow_status survivable(ow_status status) {
  if (status == OW_DEVICE_ERROR) errx(1, "%s", ow_last_error());
  return status;
}

static const DLTensor *read_tensor(request *r) {
  int64_t same_as = read_integer(), size;
  if (same_as >= 0) return &r->tensors[same_as].tensor;
  guarded *g = &r->tensors[r->count++];
  g->device = device;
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

static void fence(request *r, bool on) {
  for (int t = 0; t < r->count; t++) guarded_fence(&r->tensors[t], on);
}

static ow_status transfer(request *r, bool to_device) {
  ow_status status = OW_OK;
  for (int t = 0; !status && t < r->count; t++)
    status = guarded_transfer(&r->tensors[t], to_device);
  return status ? status : device->synchronize();
}

static const DLTensor *read_item(const void *items, int64_t index, ow_value *args) {
  const item *own = (const item *)items + index;
  memcpy(args, own->args, sizeof own->args);
  return own->outputs[0];
}

static ow_status call(request *r) {
  void *stream = device ? device->stream : NULL;
  if (r->item_count == 1) return ow_invoke(op, r->items->args, r->items->outputs, launcher, stream);
  return ow_invoke_list(op, r->items, r->item_count, read_item, launcher, stream);
}

static bool is_output(const request *r, const guarded *g) {
  bool found = false;
  for (const item *own = r->items; own < r->items + r->item_count; own++) {
    for (int k = 0; k < op->output_count; k++) found |= own->outputs[k] == &g->tensor;
  }
  return found;
}

// A graph is captured before the inputs are on the device, so only work that is in it can be right.
static ow_status run_on_device(request *r) {
  ow_status status = OW_OK;
  if (r->in_graph) {
    if ((status = device->begin_capture())) return status;
    status = call(r);
    ow_status ended = device->end_capture();
    if (status || ended) return status ? status : ended;
  }
  if ((status = transfer(r, true))) return status;
  fence(r, true);
  status = r->in_graph ? device->replay() : call(r);
  ow_status finished = device->synchronize();
  fence(r, false);
  if (!finished) finished = transfer(r, false);
  return status ? status : finished;
}

static ow_status run_on_cpu(request *r) {
  fence(r, true);
  meter_start();
  ow_status status = call(r);
  fence(r, false);
  // An exported model has neither lists nor tensors that are not aligned.
  if (status || r->item_count > 1) return status;
  for (const guarded *g = r->tensors; g < r->tensors + r->count; g++) {
    if (((uintptr_t)g->tensor.data + g->tensor.byte_offset) % (g->tensor.dtype.bits / 8))
      return OW_OK;
  }
  return meter_check(op, r->items->args, kernel_scratch);
}

static void serve(void) {
  request *r = request_memory(sizeof *r);
  if (ow_set_isa(read_bytes(NULL)) || ow_set_num_threads(read_integer()))
    errx(2, "%s", ow_last_error());
  r->poison = read_integer();
  r->in_graph = read_integer();
  r->item_count = read_integer();
  r->items = request_memory(r->item_count * sizeof(item));
  r->tensors =
      request_memory(r->item_count * (op->input_count + op->output_count) * sizeof(guarded));
  for (item *own = r->items; own < r->items + r->item_count; own++) {
    for (int p = 0; p < op->param_count; p++) own->args[p] = read_value(r, op->params[p].type);
    for (int k = 0; k < op->output_count; k++) own->outputs[k] = read_tensor(r);
  }

  int status = r->no_room ? NO_ROOM : (int)survivable(device ? run_on_device(r) : run_on_cpu(r));
  write_integer(status);
  write_text(status ? ow_last_error() : "");
  for (guarded *g = r->tensors; g < r->tensors + r->count; g++) {
    const size_t size = !r->no_room && is_output(r, g) ? g->bytes : 0;
    char *elements = request_memory(size);
    if (size) guarded_gather(g, elements);
    write_integer(r->no_room ? 0 : guarded_changes(g));
    write_bytes(elements, size);
    guarded_destroy(g);
  }
  end_reply();
}

int main(int argc, char **argv) {
  if (argc != 3 && argc != 5) errx(2, "usage: runner NAME LIBRARY [DEVICE_LIBRARY CUDA_LIBRARY]");
  wire_open();
  op = find(argv[2], "ow_op_", argv[1]);
  kernel_scratch = look_for(argv[2], "ow_scratch_of_", argv[1]);
  if (argc == 5) {
    ow_status (*open_device)(ow_device *) = find(argv[3], "ow_open_device", "");
    if (open_device(device = &opened)) errx(2, "%s", ow_last_error());
    launcher = find(argv[4], "ow_launch_", argv[1]);
  }
  write_text(ow_available_isas());
  write_text(device ? device->name : "");
  end_reply();
  for (;;) serve();
}
