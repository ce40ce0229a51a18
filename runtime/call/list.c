// A list of images, as a chain of calls.
#include <inttypes.h>
#include <stdlib.h>

#include "opwright/op.h"
#include "opwright/task.h"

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
  const DLTensor **outputs = malloc(count * op->output_count * sizeof *outputs);
  ow_status status = OW_OK;
  if (!each || !outputs)
    status = ow_fail(OW_MEMORY_ERROR, "%s: out of memory for the list", op->name);
  for (int64_t k = 0; !status && k < count; k++) {
    const DLTensor **own = outputs + k * op->output_count;
    own[0] = read(items, k, each[k].args);
    for (int r = 1; r < op->output_count; r++)
      own[r] = each[k].args[op->param_count + r - 1].tensor;
    status = ow_plan_next(&each[k].call, k ? &each[k - 1].call : NULL, op, each[k].args);
  }
  if (!status) status = ow_run(&each->call, outputs, launcher, stream);
  free(each), free(outputs);
  return status;
}
