// What the entry points of a generated program need: sizes, arguments, and the runtime's services.
#ifndef OPWRIGHT_PROGRAM_H_
#define OPWRIGHT_PROGRAM_H_

#include "opwright/copy.h"
#include "opwright/layers.h"
#include "opwright/op.h"
#include "opwright/quantized.h"
#include "opwright/routines/arguments.h"

// `prepared` holds the packed weights. Where programs share those, they follow the outputs instead,
// and `prepared` has a byte for each: whether to pack it.
typedef struct {
  void *const *tensors;  // the inputs, then the outputs
  const int64_t *sizes;
  char *workspace, *prepared;
  const ow_op *const *operators;
} ow_frame;

static inline void ow_call_operator(const ow_op *op, const ow_value *arguments,
                                    const DLTensor *const *results) {
  const ow_status status = ow_invoke(op, arguments, results, NULL, NULL);
  if (status) ow_raise(status, "%s", ow_last_error());
}

#endif
