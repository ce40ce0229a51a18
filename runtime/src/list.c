// A list of images, as a chain of calls.
#include <inttypes.h>
#include <stdlib.h>

#include "internal.h"

// The bytes that an output spans.
typedef struct {
  uintptr_t low, high;
  uintptr_t reach;  // the highest byte of this output, and of those that start before it
  const ow_call *call;
} span;

static int by_start(const void *a, const void *b) {
  const uintptr_t first = ((const span *)a)->low, second = ((const span *)b)->low;
  return (first > second) - (first < second);
}

static void check_against(const span *outputs, int64_t count, const ow_call *call, int t) {
  uintptr_t low, high;
  ow_bounds(&call->tensors[t], &low, &high);
  int64_t before = 0;  // how many outputs start by `high`
  for (int64_t after = count; before < after;) {
    const int64_t middle = (before + after) / 2;
    if (outputs[middle].low <= high) before = middle + 1;
    else after = middle;
  }
  while (before-- && outputs[before].reach >= low) {
    const ow_call *other = outputs[before].call;
    if (other == call || !ow_overlap(&other->tensors[1], &call->tensors[t])) continue;
    ow_raise(OW_VALUE_ERROR,
             "out of image %d overlaps %s of image %d in memory; pass separate memory",
             other->position, call->tensor_params[t]->name, call->position);
  }
}

void ow_check_list_overlap(const ow_call *first) {
  int64_t count = 0;
  for (const ow_call *call = first; call; call = call->next) count++;
  span *outputs = ow_scratch(span, count);
  for (const ow_call *call = first; call; call = call->next) {
    span *own = &outputs[call->position];
    own->call = call;
    ow_bounds(&call->tensors[1], &own->low, &own->high);
  }
  qsort(outputs, count, sizeof *outputs, by_start);
  uintptr_t reach = 0;
  for (span *s = outputs; s < outputs + count; s++)
    s->reach = reach = s->high > reach ? s->high : reach;
  for (const ow_call *call = first; call; call = call->next) {
    for (int t = 0; t < 2; t++) check_against(outputs, count, call, t);
  }
}

ow_status ow_invoke_list(const ow_op *op, const void *items, int64_t count, ow_item_reader read,
                         ow_launcher launcher, void *stream) {
  if (count < 0 || count > OW_MAX_IMAGES) {
    return ow_fail(OW_VALUE_ERROR, "%s: the list has %" PRId64 " images; supported: 0 to %d",
                   op->name, count, OW_MAX_IMAGES);
  }
  if (!count) return OW_OK;
  if (!items) return ow_fail(OW_TYPE_ERROR, "%s: items is required", op->name);
  struct {
    ow_call call;
    ow_value args[OW_MAX_PARAMS];
  } *each = malloc(count * sizeof *each);
  const DLTensor **outputs = malloc(count * sizeof *outputs);
  ow_status status = OW_OK;
  if (!each || !outputs)
    status = ow_fail(OW_MEMORY_ERROR, "%s: out of memory for the list", op->name);
  for (int64_t k = 0; !status && k < count; k++) {
    outputs[k] = read(items, k, each[k].args);
    status = ow_plan_next(&each[k].call, k ? &each[k - 1].call : NULL, op, each[k].args);
  }
  if (!status) status = ow_run(&each->call, outputs, launcher, stream);
  free(each), free(outputs);
  return status;
}
