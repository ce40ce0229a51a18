// Ending a long call early, as Ctrl-C does.
#ifndef OPWRIGHT_INTERRUPT_H_
#define OPWRIGHT_INTERRUPT_H_

#include "opwright/api.h"

// It continues the statuses of api.h and routines/arguments.h.
#define OW_INTERRUPTED 8

// Returns `call(context)`. Meanwhile this thread asks `should_stop` about five times a second, and
// never in a shorter call. After a yes, all the call's threads leave it with OW_INTERRUPTED, and
// its outputs are partly written. `should_stop` may make calls of its own.
OW_API int ow_interruptible(int (*call)(void *context), void *context, bool (*should_stop)(void));

// A place where an interruptible call can end, by ow_raise. It takes a few nanoseconds.
// ow_parallel_for has such places between its pieces, so only a long serial loop needs one.
OW_API void ow_check_interrupt(void);

#endif
