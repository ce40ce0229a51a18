#include "services.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "opwright/interrupt.h"
#include "opwright/nvtx.h"
#include "opwright/op.h"
#include "runtime/base/error.h"
#include "runtime/base/isa.h"
#include "runtime/base/scratch.h"
#include "runtime/base/threads.h"

enum { PIECES_PER_THREAD = 4 };

static _Thread_local ow_loan current;

// A pool's thread may take up other work while it waits, so loans nest.
ow_status ow_with_loan(ow_loan loan, void (*body)(void *context), void *context) {
  const ow_loan outer = current;
  current = loan;
  const ow_status status = ow_protect(body, context);
  current = outer;
  return status;
}

void *ow_scratch_bytes(int64_t count, size_t item_size) {
  const size_t left = (current.end - current.scratch) & ~(size_t)63;
  size_t bytes;
  if (__builtin_mul_overflow(count, item_size, &bytes) || bytes > left) {
    ow_raise(OW_MEMORY_ERROR,
             "a kernel needs %" PRId64
             " items of %zu bytes, and its share of the workspace has %zu bytes left; pass a "
             "larger workspace",
             count, item_size, left);
  }
  void *memory = current.scratch;
  current.scratch += ow_round_up(bytes, 64);
  return memory;
}

ow_scratch_mark ow_scratch_top(void) { return (ow_scratch_mark){current.scratch, 0}; }
void ow_scratch_release(ow_scratch_mark mark) { current.scratch = mark.block; }

int ow_num_threads(void) { return current.pool.threads; }
int ow_threads_at_hand(void) { return current.pool.threads; }

typedef struct {
  ow_task task;
  void *context;
  int64_t count, length;  // in all, and of a piece
  char *scratch;
  int64_t share;  // of it, for each worker
  _Atomic int64_t taken;
  atomic_int status;
  char message[OW_MESSAGE_SIZE];
} job;

static void take_pieces(void *context) {
  job *j = context;
  const ow_scratch_mark mark = ow_scratch_top();
  for (int64_t begin; !j->status && (begin = j->taken++ * j->length) < j->count;) {
    j->task(j->context, begin, ow_min_i64(begin + j->length, j->count));
    ow_scratch_release(mark);
  }
}

static void work(void *context, int worker) {
  job *j = context;
  char *own = j->scratch + worker * j->share;
  int status = ow_with_loan((ow_loan){own, own + j->share, {1}}, take_pieces, j), none = OW_OK;
  if (status && atomic_compare_exchange_strong(&j->status, &none, status)) {
    snprintf(j->message, sizeof j->message, "%s", ow_last_error());
  }
}

// The workers divide the scratch memory that the caller has left.
void ow_parallel_for(int64_t count, int64_t grain, ow_task task, void *context) {
  if (count <= 0) return;
  grain = ow_max_i64(1, ow_min_i64(grain, count));
  const int64_t grains = ow_ceil_div(count, grain);
  const int workers = ow_min_i64(grains, current.pool.threads);
  if (workers == 1) {
    const ow_scratch_mark mark = ow_scratch_top();
    task(context, 0, count);
    ow_scratch_release(mark);
    return;
  }
  const int64_t length = ow_max_i64(grains / workers / PIECES_PER_THREAD, 1) * grain;
  const int64_t share = (current.end - current.scratch) / workers & -64;
  job j = {task, context, count, length, current.scratch, share};
  current.pool.run(current.pool.self, workers, work, &j);
  if (j.status) ow_raise(j.status, "%s", j.message);
  if (j.taken * length < count) {
    ow_raise(OW_VALUE_ERROR, "the pool's `run` returned without calling `work`");
  }
}

ow_isa_id ow_current_isa(void) { return OW_THE_ISA; }

// A model has no settings in the environment, no signals, no profiler, and no lists of images.
void ow_check_thread_setting(void) {}
void ow_check_interrupt(void) {}
void ow_range_push(const char *name) {}
void ow_range_pop(void) {}
void ow_check_list_overlap(const ow_call *first) {}
