// Between the driver of reductions over whole rows and the generated code around a kernel.
#ifndef OPWRIGHT_KINDS_WHOLE_ROWS_H_
#define OPWRIGHT_KINDS_WHOLE_ROWS_H_

#include "opwright/op.h"

typedef struct {
  // `rows` has each tensor's consecutive elements of row `number`.
  void (*row)(const ow_call *call, int64_t number, void *const *rows);
} ow_whole_rows_kernel;

#endif
