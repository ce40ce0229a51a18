// Several callers use the runtime's pool, scratch memory, errors and settings at once. With an
// argument, the tasks also race, which shows that ThreadSanitizer is at work.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "opwright/interrupt.h"
#include "opwright/nvtx.h"
#include "opwright/task.h"

enum { CALLERS = 3, ROUNDS = 150, COUNT = 24 };

static bool races;
static int racy_count;

typedef struct {
  int caller, round, wrong, values[COUNT];
} call;

static void fill(void *context, int64_t begin, int64_t end) {
  call *c = context;
  if (races) racy_count++;
  int *own = ow_scratch(int, COUNT);
  for (int64_t k = begin; k < end; k++) own[k] = c->caller + c->round + k;
  sched_yield();  // so that the workers get a share on few cores
  if (c->round % 5 == 4 && end == COUNT) ow_raise(OW_VALUE_ERROR, "caller %d", c->caller);
  memcpy(c->values + begin, own + begin, (end - begin) * sizeof *own);
}

static void spread(void *context) { ow_parallel_for(COUNT, 1, fill, context); }
static int run(void *context) { return ow_protect(spread, context); }
static bool never(void) { return false; }

static void *make_calls(void *context) {
  call *c = context;
  char message[32];
  snprintf(message, sizeof message, "caller %d", c->caller);
  for (; c->round < ROUNDS; c->round++) {
    c->wrong += ow_set_num_threads(2 + c->round % 3) || ow_set_isa(ow_isa());
    ow_range_push("call");
    const int status = c->round % 2 ? ow_interruptible(run, c, never) : run(c);
    ow_range_pop();
    if (c->round % 5 == 4) c->wrong += !status || strcmp(ow_last_error(), message);
    else
      for (int k = 0; k < COUNT; k++) c->wrong += c->values[k] != c->caller + c->round + k;
  }
  return NULL;
}

int main(int argc, char **argv) {
  races = argc > 1;
  // NVTX sets itself up with volatile variables and fences, which ThreadSanitizer does not follow.
  ow_range_push("first"), ow_range_pop();
  call calls[CALLERS] = {0};
  pthread_t threads[CALLERS];
  int wrong = 0;
  for (int k = 0; k < CALLERS; k++)
    calls[k].caller = k, pthread_create(&threads[k], NULL, make_calls, &calls[k]);
  for (int k = 0; k < CALLERS; k++) pthread_join(threads[k], NULL), wrong += calls[k].wrong;
  return wrong || racy_count < 0;
}
