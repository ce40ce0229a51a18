// One call as the other end describes it, and the reply.
#ifndef OPWRIGHT_RUNNER_REQUEST_H_
#define OPWRIGHT_RUNNER_REQUEST_H_

#include "guarded.h"
#include "opwright/op.h"

// One call, or one image of a list.
typedef struct {
  ow_value args[OW_MAX_PARAMS];
  const DLTensor *outputs[OW_MAX_OUTPUTS];
} item;

typedef struct {
  const ow_op *op;
  const ow_device *device;  // NULL on the CPU
  int poison;
  int item_count;  // more than one make a list
  item *items;
  int count;
  guarded *tensors;
  bool no_room;
  ow_status status;
  char *message;
} request;

// Reads the items, and places their tensors.
request *request_read(const ow_op *op, const ow_device *device, int poison);

ow_status request_call(const request *r, ow_launcher launcher);
bool request_is_output(const request *r, const guarded *g);
void request_fence(const request *r, bool on);

// Keeps the status, with this thread's message.
void request_end(request *r, ow_status status);

// Writes what came of it, and frees its tensors.
void request_reply(request *r);

#endif
