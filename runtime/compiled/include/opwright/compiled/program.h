// What the entry points of a generated program need: sizes, arguments, and the runtime's services.
#ifndef OPWRIGHT_COMPILED_PROGRAM_H_
#define OPWRIGHT_COMPILED_PROGRAM_H_

#include <math.h>
#include <string.h>

#include "opwright/half.h"
#include "opwright/layers.h"
#include "opwright/op.h"
#include "opwright/task.h"

// Errors that only a tensor's values can cause. They continue ow_status.
#define OW_INDEX_ERROR ((ow_status)5)
#define OW_RUNTIME_ERROR ((ow_status)6)
#define OW_LINALG_ERROR ((ow_status)7)

// `prepared` holds the packed weights. Where programs share those, they follow the outputs instead,
// and `prepared` has a byte for each: whether to pack it.
typedef struct {
  void *const *tensors;  // the inputs, then the outputs
  const int64_t *sizes;
  char *workspace, *prepared;
  const ow_op *const *operators;
} ow_frame;

// A kernel's context is an array of these.
typedef union {
  const void *data;
  int64_t size;
} ow_argument;
#define OW_DATA(k) ((void *)((const ow_argument *)context)[k].data)
#define OW_SIZE(k) (((const ow_argument *)context)[k].size)

// Rounds down. Only a size of an empty tensor is 0, and nothing uses what is divided by it.
static inline int64_t ow_quotient(int64_t a, int64_t b) {
  return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0;
}

static inline void ow_call_operator(const ow_op *op, const ow_value *arguments,
                                    const DLTensor *const *results) {
  const ow_status status = ow_invoke(op, arguments, results, NULL, NULL);
  if (status) ow_raise(status, "%s", ow_last_error());
}

#endif
