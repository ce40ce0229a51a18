// Runs test cases for one operator, in a process of its own, so that a crash is just a failed case.
//
//   runner NAME LIBRARY [DEVICE_LIBRARY CUDA_LIBRARY]
#include <dlfcn.h>
#include <err.h>
#include <fenv.h>
#include <float.h>
#include <stdio.h>

#include "callers.h"
#include "meter.h"
#include "opwright/task.h"
#include "request.h"
#include "wire.h"
#include "workers.h"

static const ow_op *op;
static ow_launcher launcher;
static ow_kernel_scratch kernel_scratch;
static ow_device opened, *device;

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

static ow_status transfer(request *r, bool to_device) {
  ow_status status = OW_OK;
  for (int t = 0; !status && t < r->count; t++)
    status = guarded_transfer(&r->tensors[t], to_device);
  return status ? status : device->synchronize();
}

// A graph is captured before the inputs are on the device, so only work that is in it can be right.
static ow_status run_on_device(request *r, bool in_graph) {
  ow_status status = OW_OK;
  if (in_graph) {
    if ((status = device->begin_capture())) return status;
    status = request_call(r, launcher);
    ow_status ended = device->end_capture();
    if (status || ended) return status ? status : ended;
  }
  if ((status = transfer(r, true))) return status;
  for (const guarded *g = r->tensors; g < r->tensors + r->count; g++) {
    if (g->mirror && !request_is_output(r, g)) device->forbid_writes(g->mirror);
  }
  request_fence(r, true);
  status = in_graph ? device->replay() : request_call(r, launcher);
  ow_status finished = device->synchronize();
  request_fence(r, false);
  if (!finished) finished = transfer(r, false);
  return status ? status : finished;
}

// Rounding to nearest, with subnormal operands and results.
static bool has_default_arithmetic(void) {
  const volatile float subnormal = FLT_MIN / 2;
  const volatile float half = subnormal / 2;
  return fegetround() == FE_TONEAREST && half != 0;
}

static ow_status run_on_cpu(request *r) {
  request_fence(r, true);
  meter_start();
  ow_status status = request_call(r, NULL);
  request_fence(r, false);
  if (!has_default_arithmetic()) {
    fesetenv(FE_DFL_ENV);
    return ow_fail(OW_VALUE_ERROR,
                   "it left the calling thread with another rounding mode, or flushing subnormals; "
                   "restore the mode before the kernel returns");
  }
  // An exported model has neither lists nor tensors that are not aligned.
  if (status || r->item_count > 1) return status;
  for (const guarded *g = r->tensors; g < r->tensors + r->count; g++) {
    if (((uintptr_t)g->tensor.data + g->tensor.byte_offset) % (g->tensor.dtype.bits / 8))
      return OW_OK;
  }
  return meter_check(op, r->items->args, kernel_scratch);
}

// With no rounds, there is one call, on this thread.
static void serve(void) {
  if (ow_set_isa(read_bytes(NULL)) || ow_set_num_threads(read_integer()))
    errx(2, "%s", ow_last_error());
  const int poison = read_integer();
  const bool in_graph = read_integer();
  meter_checks_workers = read_integer();
  const int rounds = read_integer(), count = read_integer();
  request **requests = request_memory(count * sizeof *requests);
  bool has_room = true;
  for (int k = 0; k < count; k++) {
    requests[k] = request_read(op, device, poison);
    has_room &= !requests[k]->no_room;
  }
  if (!has_room) {
    for (int k = 0; k < count; k++) requests[k]->no_room = true;
  } else if (rounds) {
    call_together(requests, count, rounds);
  } else {
    request_end(*requests, device ? run_on_device(*requests, in_graph) : run_on_cpu(*requests));
  }
  for (int k = 0; k < count; k++) request_reply(requests[k]);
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
  write_integer(spread_and_check != NULL);
  end_reply();
  for (;;) serve();
}
