// What ow_parallel_for needs to keep a call interruptible.
#ifndef OPWRIGHT_RUNTIME_BASE_WATCH_H_
#define OPWRIGHT_RUNTIME_BASE_WATCH_H_

#include <time.h>

#include "opwright/interrupt.h"

// The state of one ow_interruptible.
typedef struct ow_watch ow_watch;

// That of the call which this thread works for, or NULL.
ow_watch *ow_current_watch(void);

// Makes this thread work for another's call. Returns the watch to put back afterwards.
ow_watch *ow_swap_watch(ow_watch *watch);

// Whether the call is to end. On the calling thread, this asks when that is due.
bool ow_is_interrupted(ow_watch *watch);

// The kernel's tick, of 1 to 10 ms, is several times as quick to read as the exact time.
static inline int64_t ow_coarse_milliseconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &t);
  return t.tv_sec * 1000ll + t.tv_nsec / 1000000;
}

#endif
