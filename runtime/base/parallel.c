// ow_parallel_for: on torch's pool when torch is loaded, since two pools fight over the cores.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "opwright/tensor.h"
#include "runtime/base/error.h"
#include "runtime/base/scratch.h"
#include "runtime/base/threads.h"
#include "watch.h"

enum { MAX_THREADS = 256, PIECES_PER_THREAD = 4 };

// An interruptible call runs a piece in slices of about SLICE_MILLISECONDS. A cut repeats a task's
// set-up, so a piece of few grains stays whole until an earlier one has proved slow.
enum { SLICE_MILLISECONDS = 100, FEW_GRAINS = 32, MOST_GROWTH = 32 };

typedef int32_t (*torch_for)(int64_t begin, int64_t end, int64_t grain,
                             void (*body)(int64_t begin, int64_t end, void *context),
                             void *context);
typedef int32_t (*torch_count)(uint32_t *threads);

static _Atomic(torch_for) torch_parallel_for;
static _Atomic(torch_count) torch_get_num_threads;
static pthread_once_t looked_for_torch = PTHREAD_ONCE_INIT;

static atomic_int requested;
static int from_environment, processors = 1;
static ow_text unusable_setting;
static _Thread_local bool in_task;

static void leave_torch_pool(void) { torch_parallel_for = NULL; }

__attribute__((constructor)) static void set_up(void) {
  cpu_set_t allowed;
  if (!sched_getaffinity(0, sizeof allowed, &allowed)) processors = CPU_COUNT(&allowed);
  const char *text = getenv("OPWRIGHT_NUM_THREADS");
  if (text && *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (!*end && count >= 1 && count <= MAX_THREADS) {
      from_environment = (int)count;
    } else {
      ow_append(&unusable_setting, "OPWRIGHT_NUM_THREADS is \"%.40s\"; supported: 1 to %d", text,
                MAX_THREADS);
    }
  }
  pthread_atfork(NULL, NULL, leave_torch_pool);
}

void ow_check_thread_setting(void) {
  if (unusable_setting.chars[0]) ow_raise(OW_VALUE_ERROR, "%s", unusable_setting.chars);
}

// torch's pool hangs in a forked child. The fork may have come before this library was loaded, so
// ask the kernel: its flag PF_FORKNOEXEC stands in the ninth field.
static bool is_forked_child(void) {
  char line[512] = "";
  FILE *file = fopen("/proc/self/stat", "re");
  if (!file) return false;
  const char *after_name = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  fclose(file);
  unsigned flags;
  return after_name && sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 &&
         (flags & 0x40);
}

void ow_find_torch_pool(void) {
  void *torch = dlopen("libtorch_cpu.so", RTLD_NOLOAD | RTLD_LAZY);
  if (!torch) return;
  torch_get_num_threads = (torch_count)dlsym(torch, "torch_get_num_threads");
  if (!is_forked_child()) torch_parallel_for = (torch_for)dlsym(torch, "torch_parallel_for");
}

// 0 without torch.
static int torch_threads(void) {
  pthread_once(&looked_for_torch, ow_find_torch_pool);
  torch_count get = torch_get_num_threads;
  uint32_t count;
  return get && !get(&count) ? (int)ow_min_i64(count, MAX_THREADS) : 0;
}

int ow_num_threads(void) {
  int count = requested;
  if (!count) count = from_environment;
  if (!count) count = torch_threads();
  return count ? count : (int)ow_min_i64(processors, MAX_THREADS);
}

int ow_threads_at_hand(void) { return in_task ? 1 : ow_num_threads(); }

ow_status ow_set_num_threads(int count) {
  if (count < 0 || count > MAX_THREADS) {
    return ow_fail(OW_VALUE_ERROR,
                   "the thread count is %d; supported: 1 to %d, or 0 for the default", count,
                   MAX_THREADS);
  }
  requested = count;
  return OW_OK;
}

typedef struct {
  ow_task task;
  void *context;
  int64_t grain, begin, end;
  int64_t slice;  // in grains: what this thread's earlier pieces suggest, or 0
} piece;

static void run_slice(const piece *p, int64_t begin, int64_t end) {
  const ow_scratch_mark mark = ow_scratch_top();
  p->task(p->context, begin, end);
  ow_scratch_release(mark);
}

static void run_piece(void *context) {
  piece *p = context;
  if (!ow_current_watch()) return run_slice(p, p->begin, p->end);
  int64_t left = ow_ceil_div(p->end - p->begin, p->grain);
  if (!p->slice) p->slice = left < FEW_GRAINS ? left : 1;
  for (int64_t begin = p->begin; left;) {
    ow_check_interrupt();
    const int64_t grains = ow_min_i64(p->slice, left), started = ow_coarse_milliseconds();
    const int64_t end = (left -= grains) ? begin + grains * p->grain : p->end;
    run_slice(p, begin, end);
    begin = end;
    const int64_t taken = ow_coarse_milliseconds() - started;
    if (taken * MOST_GROWTH > SLICE_MILLISECONDS)
      p->slice = grains * SLICE_MILLISECONDS / taken + 1;
    else p->slice = ow_max_i64(p->slice, grains * MOST_GROWTH);
  }
}

// Each worker starts on a share of its own, so a repeated call finds its data in the same core's
// cache. When that is done, it takes what is left of the others' shares.
typedef struct {
  _Alignas(64) ow_task task;
  void *context;
  int64_t count, grain, grains, pieces;
  int workers;
  ow_watch *watch;
  atomic_int status;
  char message[OW_MESSAGE_SIZE];
  struct {
    _Alignas(64) atomic_int taken;  // in a cache line of its own
    atomic_bool is_busy;            // the worker that starts here
  } shares[MAX_THREADS];
} job;

static int64_t piece_start(const job *j, int64_t index) {
  int64_t grains = index * (j->grains / j->pieces) + index * (j->grains % j->pieces) / j->pieces;
  return ow_min_i64(grains * j->grain, j->count);
}

// Once the calling thread waits in the pool, nobody asks whether to stop.
static void watch_others(job *j) {
  for (int k = 0; k < j->workers; k++) {
    while (j->shares[k].is_busy && !ow_is_interrupted(j->watch)) usleep(100);
  }
}

static void work(void *context, int worker) {
  job *j = context;
  const bool is_watching = j->watch && j->watch == ow_current_watch();
  const int64_t started = is_watching ? ow_coarse_milliseconds() : 0;
  ow_watch *own = ow_swap_watch(j->watch);
  piece p = {j->task, j->context, j->grain};
  in_task = true;
  atomic_store_explicit(&j->shares[worker].is_busy, true, memory_order_relaxed);
  for (int turn = 0; turn < j->workers; turn++) {
    int share = (worker + turn) % j->workers;
    int64_t first = j->pieces * share / j->workers, last = j->pieces * (share + 1) / j->workers;
    for (int64_t index; !j->status && (index = first + j->shares[share].taken++) < last;) {
      p.begin = piece_start(j, index), p.end = piece_start(j, index + 1);
      int status = ow_protect(run_piece, &p), none = OW_OK;
      if (status && atomic_compare_exchange_strong(&j->status, &none, status)) {
        strcpy(j->message, ow_last_error());
      }
    }
  }
  atomic_store_explicit(&j->shares[worker].is_busy, false, memory_order_relaxed);
  if (is_watching && ow_coarse_milliseconds() - started > SLICE_MILLISECONDS) watch_others(j);
  in_task = false;
  ow_swap_watch(own);
}

static void work_for_torch(int64_t begin, int64_t end, void *context) { work(context, (int)begin); }

void ow_parallel_for(int64_t count, int64_t grain, ow_task task, void *context) {
  if (count <= 0) return;
  grain = ow_max_i64(1, ow_min_i64(grain, count));
  int64_t grains = ow_ceil_div(count, grain);
  int workers = grains < 2 ? 1 : (int)ow_min_i64(grains, ow_threads_at_hand());
  if (workers == 1) return run_piece(&(piece){task, context, grain, 0, count});

  job j;
  j.task = task, j.context = context, j.count = count, j.grain = grain, j.grains = grains;
  j.workers = workers, j.pieces = ow_min_i64(grains, workers * PIECES_PER_THREAD);
  j.watch = ow_current_watch();
  atomic_init(&j.status, OW_OK);
  for (int k = 0; k < workers; k++)
    atomic_init(&j.shares[k].taken, 0), atomic_init(&j.shares[k].is_busy, false);

  torch_for on_torch = workers <= torch_threads() ? torch_parallel_for : NULL;
  if (!on_torch || on_torch(0, workers, 1, work_for_torch, &j)) ow_pool_run(workers, work, &j);
  if (j.status) ow_raise(j.status, "%s", j.message);
}
