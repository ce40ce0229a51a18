// The two functions of the runtime that are defined here take the place of libopwright.so's.
#include "meter.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "opwright/task.h"
#include "workers.h"

enum { OUTSIDE_TASKS = -1 };

bool meter_checks_workers;
static __typeof__(ow_scratch_bytes) *take;
static __typeof__(ow_parallel_for) *spread;
static _Atomic int64_t most_shared, most_of_a_thread;
static _Thread_local int64_t held_before_task;

void meter_start(void) {
  most_shared = most_of_a_thread = 0;
  held_before_task = OUTSIDE_TASKS;
}

__attribute__((constructor)) static void find_the_runtime(void) {
  take = dlsym(RTLD_NEXT, "ow_scratch_bytes"), spread = dlsym(RTLD_NEXT, "ow_parallel_for");
}

void *ow_scratch_bytes(int64_t count, size_t item_size) {
  void *memory = take(count, item_size);
  const bool is_shared = held_before_task == OUTSIDE_TASKS;
  const int64_t held = ow_scratch_held() - (is_shared ? 0 : held_before_task);
  _Atomic int64_t *most = is_shared ? &most_shared : &most_of_a_thread;
  for (int64_t seen = *most; seen < held && !atomic_compare_exchange_weak(most, &seen, held);) {
  }
  return memory;
}

void ow_parallel_for(int64_t count, int64_t grain, ow_task task, void *context) {
  const int64_t outer = held_before_task;
  if (outer == OUTSIDE_TASKS) held_before_task = ow_scratch_held();
  if (meter_checks_workers) spread_and_check(spread, count, grain, task, context);
  else spread(count, grain, task, context);
  held_before_task = outer;
}

ow_status meter_check(const ow_op *op, const ow_value *args, ow_kernel_scratch of_kernel) {
  ow_scratch_size bound;
  // A kernel need not have a bound.
  if (!of_kernel) return OW_OK;
  const ow_status status = ow_scratch_bound(op, args, of_kernel, &bound);
  if (status) return status;
  // The threads divide what the shared requests leave.
  const int64_t shared = most_shared, thread = most_of_a_thread, n = ow_num_threads();
  if (shared + n * thread <= bound.shared + n * bound.thread) return OW_OK;
  return ow_fail(OW_MEMORY_ERROR,
                 "it took %" PRId64 " bytes of scratch memory and %" PRId64
                 " for a thread, and its bound is %" PRId64 " and %" PRId64 "; mend scratch.c",
                 shared, thread, bound.shared, bound.thread);
}
