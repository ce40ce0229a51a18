// Finds data races among the workers of one ow_parallel_for, by happens-before. The workers are
// real threads that take turns, so the verdict does not depend on the machine or on luck. Only the
// sanitized build has this, and only its baseline ISA reports its accesses.
#ifndef OPWRIGHT_RUNNER_WORKERS_H_
#define OPWRIGHT_RUNNER_WORKERS_H_

#include "opwright/task.h"

#ifdef __cplusplus
extern "C" {
#endif

// Does what `spread`, the runtime's ow_parallel_for, would. A race ends the process with a report.
__attribute__((weak)) void spread_and_check(__typeof__(ow_parallel_for) *spread, int64_t count,
                                            int64_t grain, ow_task task, void *context);

#ifdef __cplusplus
}
#endif

#endif
