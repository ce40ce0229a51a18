// ow_parallel_for: coverage, errors, scratch memory, callers side by side, and fork.
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "opwright/interrupt.h"
#include "opwright/task.h"

typedef struct {
  int64_t count, grain;
  atomic_int visits[3000];
} job;

static void visit(void *context, int64_t begin, int64_t end) {
  job *j = context;
  CHECK(begin % j->grain == 0 && (end % j->grain == 0 || end == j->count), "%ld to %ld", begin,
        end);
  CHECK((uintptr_t)ow_scratch(char, begin) % 64 == 0, "scratch alignment");
  for (int64_t k = begin; k < end; k++) j->visits[k]++;
}

static void cover(void *context) {
  job *j = context;
  ow_parallel_for(j->count, j->grain, visit, j);
  for (int64_t k = 0; k < 3000; k++) CHECK(j->visits[k] == (k < j->count), "index %ld", k);
}

static int protect(void *j) { return ow_protect(cover, j); }
static bool never(void) { return false; }

// An interruptible call cuts its pieces further.
static void *cover_many(void *unused) {
  for (int k = 0; k < 400; k++) {
    job j = {k * 7, 1 + k % 97, {0}};
    CHECK(!(k % 2 ? protect(&j) : ow_interruptible(protect, &j, never)), "%s", ow_last_error());
  }
  return NULL;
}

// Neither piece ends before the other has begun, so this ends only with two threads at work.
static void meet(void *context, int64_t begin, int64_t end) {
  atomic_int *arrived = context;
  for (++*arrived; *arrived < 2;) usleep(100);
  if (begin == 1) ow_raise(OW_VALUE_ERROR, "piece %ld", begin);
}

static void run_meeting(void *unused) { ow_parallel_for(2, 1, meet, &(atomic_int){0}); }
static void ask_too_much(void *unused) { ow_scratch(double, INT64_MAX / 2); }

static void check_meeting(void) {
  CHECK(ow_protect(run_meeting, NULL) == OW_VALUE_ERROR, "the status of another thread");
  CHECK(!strcmp(ow_last_error(), "piece 1"), "%s", ow_last_error());
}

int main(void) {
  alarm(50);
  for (int threads = 1; threads < 8; threads += 3) {
    CHECK(!ow_set_num_threads(threads) && ow_num_threads() == threads, "%d threads", threads);
    cover_many(NULL);
  }
  CHECK(ow_set_num_threads(-1) == OW_VALUE_ERROR && ow_num_threads() == 7, "a bad count");
  CHECK(ow_protect(ask_too_much, NULL) == OW_MEMORY_ERROR, "%s", ow_last_error());
  check_meeting();

  pthread_t callers[4];
  for (int k = 0; k < 4; k++) pthread_create(&callers[k], NULL, cover_many, NULL);
  for (int k = 0; k < 4; k++) pthread_join(callers[k], NULL);

  int status;
  if (!fork()) {
    alarm(50);
    check_meeting();
    _exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0, "the child ended with %d", status);
  return 0;
}
