// Releasing scratch memory before its task ends.
#ifndef OPWRIGHT_RUNTIME_BASE_SCRATCH_H_
#define OPWRIGHT_RUNTIME_BASE_SCRATCH_H_

#include "opwright/task.h"

// This thread's scratch memory is a stack.
typedef struct {
  void *block;
  size_t used;
} ow_scratch_mark;
ow_scratch_mark ow_scratch_top(void);
void ow_scratch_release(ow_scratch_mark mark);

#endif
