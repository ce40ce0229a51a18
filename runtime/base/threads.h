// What the runtime's drivers know of the threads.
#ifndef OPWRIGHT_RUNTIME_BASE_THREADS_H_
#define OPWRIGHT_RUNTIME_BASE_THREADS_H_

#include "opwright/task.h"

// Below this many bytes of work, waking another thread costs more than it saves.
enum { OW_GRAIN_BYTES = 128 * 1024 };

// Raises if OPWRIGHT_NUM_THREADS is unusable.
void ow_check_thread_setting(void);

// How many threads a ow_parallel_for would have here: one within a task.
int ow_threads_at_hand(void);

// Runs `work` for workers 0 to count - 1 on the runtime's own threads, or for worker 0 alone if
// they are busy. A worker that is not there by the time worker 0 is done does not run.
void ow_pool_run(int count, void (*work)(void *context, int worker), void *context);

#endif
