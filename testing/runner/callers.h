// Makes calls at the same time, each on a new thread.
#ifndef OPWRIGHT_RUNNER_CALLERS_H_
#define OPWRIGHT_RUNNER_CALLERS_H_

#include "request.h"

// Each is made `rounds` times, and fails if its results ever differ from those of its first round.
void call_together(request **requests, int count, int rounds);

#endif
