// The runtime's scratch memory and threads, out of what the caller lends.
#ifndef OPWRIGHT_STANDALONE_SERVICES_H_
#define OPWRIGHT_STANDALONE_SERVICES_H_

#include "opwright/task.h"

// As the model's header describes it.
typedef struct {
  int threads;
  void (*run)(void *self, int count, void (*work)(void *job, int worker), void *job);
  void *self;
} ow_pool;

// `scratch` is aligned to 64 bytes.
typedef struct {
  char *scratch, *end;
  ow_pool pool;
} ow_loan;

// ow_protect, with these for this thread's scratch memory and parallel loops.
ow_status ow_with_loan(ow_loan loan, void (*body)(void *context), void *context);

#endif
