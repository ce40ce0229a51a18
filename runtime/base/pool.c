// The runtime's own threads, for a process without torch and for a forked child.
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/threads.h"

// Long enough to bridge the Python code between two calls.
enum { SPIN_NANOSECONDS = 200 * 1000 };

static struct {
  atomic_bool busy;
  int threads;
  void (*work)(void *context, int worker);
  void *context;
  atomic_int seats;  // workers that may still join the present job
  atomic_int round, finished, sleepers;
} pool;

static bool spins = true;

static void forget_threads(void) { memset(&pool, 0, sizeof pool); }

__attribute__((constructor)) static void set_up(void) {
  const char *policy = getenv("OMP_WAIT_POLICY");
  spins = !policy || strcasecmp(policy, "passive");
  pthread_atfork(NULL, NULL, forget_threads);
}

static int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000ll + t.tv_nsec;
}

static void await_change(atomic_int *word, int old) {
  for (int64_t until = now() + SPIN_NANOSECONDS; spins && now() < until;) {
    if (*word != old) return;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  pool.sleepers++;
  while (*word == old) syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, old, NULL, NULL, 0);
  pool.sleepers--;
}

static void advance(atomic_int *word) {
  ++*word;
  if (pool.sleepers) syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void *serve(void *unused) {
  for (;;) {
    int round = pool.round, seat = pool.seats;
    while (seat > 0 && !atomic_compare_exchange_weak(&pool.seats, &seat, seat - 1)) {
    }
    if (seat > 0) {
      pool.work(pool.context, seat);
      advance(&pool.finished);
    }
    await_change(&pool.round, round);
  }
  return NULL;
}

// Stops short if the system gives no more threads: the others do their share.
static void grow(int threads) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // signals stay with the application's threads
  for (pthread_t thread; pool.threads < threads && !pthread_create(&thread, NULL, serve, NULL);) {
    pthread_detach(thread);
    pool.threads++;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void ow_pool_run(int count, void (*work)(void *context, int worker), void *context) {
  if (atomic_exchange(&pool.busy, true)) {
    work(context, 0);
    return;
  }
  if (pool.threads < count - 1) grow(count - 1);
  pool.work = work;
  pool.context = context;
  pool.finished = 0;
  pool.seats = count - 1;
  advance(&pool.round);
  work(context, 0);
  int joined = count - 1 - atomic_exchange(&pool.seats, 0);
  for (int done; (done = pool.finished) != joined;) await_change(&pool.finished, done);
  pool.busy = false;
}
