// Interruptible calls. The calling thread asks whether to stop, and the others read its answer.
#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/streaming.h"
#include "watch.h"

// To ask Python is to wait for the GIL, for 5 ms if another thread is busy.
enum { ASKING_MILLISECONDS = 200 };

struct ow_watch {
  bool (*should_stop)(void);
  pthread_t caller;
  int64_t due;
  atomic_bool stopped;
};

static _Thread_local ow_watch *current;

ow_watch *ow_current_watch(void) { return current; }

ow_watch *ow_swap_watch(ow_watch *watch) {
  ow_watch *before = current;
  current = watch;
  return before;
}

int ow_interruptible(int (*call)(void *context), void *context, bool (*should_stop)(void)) {
  ow_watch watch = {should_stop, pthread_self(), ow_coarse_milliseconds() + ASKING_MILLISECONDS};
  ow_watch *outer = ow_swap_watch(&watch);
  const int status = call(context);
  current = outer;
  return status;
}

bool ow_is_interrupted(ow_watch *watch) {
  if (!watch->stopped && pthread_equal(watch->caller, pthread_self()) &&
      ow_coarse_milliseconds() >= watch->due) {
    current = NULL;  // what `should_stop` calls is no part of this call
    watch->stopped = watch->should_stop();
    current = watch;
    watch->due = ow_coarse_milliseconds() + ASKING_MILLISECONDS;
  }
  return watch->stopped;
}

void ow_check_interrupt(void) {
  if (!current || !ow_is_interrupted(current)) return;
  ow_end_streaming();
  ow_raise((ow_status)OW_INTERRUPTED, "the call was interrupted");
}
