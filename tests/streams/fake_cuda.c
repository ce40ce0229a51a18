// Stands for the cuda.so of a few operators. It runs no kernel, and tells the test of each launch.
#include "opwright/op.h"

typedef struct {
  void *(*allocate)(int device, size_t bytes, void *stream);
  void (*release)(void *memory);
} device_allocator;

static _Thread_local const device_allocator *allocator;

OW_API ow_status (*on_launch)(void *stream);
ow_status (*on_launch)(void *stream);

#ifdef TAKES_AN_ALLOCATOR
OW_API void ow_use_device_allocator(const device_allocator *given) { allocator = given; }
#endif

static ow_status launch(const ow_call *call) {
  if (!allocator) return on_launch(call->stream);
  void *first = allocator->allocate(call->device.device_id, 100, call->stream);
  void *second = first ? allocator->allocate(call->device.device_id, 200, call->stream) : NULL;
  const ow_status status = second ? on_launch(call->stream) : OW_MEMORY_ERROR;
  if (first) allocator->release(first);
  if (second) allocator->release(second);
  return status;
}

OW_API ow_status ow_launch_add(const ow_call *call) { return launch(call); }
OW_API ow_status ow_launch_argmax(const ow_call *call) { return launch(call); }
OW_API ow_status ow_launch_flip(const ow_call *call) { return launch(call); }
OW_API ow_status ow_launch_sum(const ow_call *call) { return launch(call); }
