// Interruptible calls. Each call here ends only if it is interrupted in the right place.
#include "opwright/interrupt.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"
#include "opwright/gemm.h"
#include "opwright/task.h"

static pthread_t caller;
static int refusals;

static void nothing(void *context, int64_t begin, int64_t end) {}
static void short_loop(void *unused) { ow_parallel_for(1000, 1, nothing, NULL); }
static int protect(void *body) { return ow_protect(body, NULL); }

static bool should_stop(void) {
  CHECK(pthread_equal(caller, pthread_self()), "another thread asks");
  CHECK(!ow_interruptible(protect, short_loop, should_stop), "a call within the question");
  return !refusals--;
}

static void sleep_through(void *context, int64_t begin, int64_t end) {
  CHECK(begin % 3 == 0 && end % 3 == 0, "%ld to %ld", begin, end);
  while (begin++ < end) usleep(100);
}
static void long_loop(void *unused) { ow_parallel_for(3ll << 40, 3, sleep_through, NULL); }

// The calling thread runs out of work, and the other never does.
static void unequal(void *context, int64_t begin, int64_t end) {
  atomic_int *arrived = context;
  for (++*arrived; *arrived < 2;) usleep(100);
  if (pthread_equal(caller, pthread_self())) usleep(120 * 1000);
  else long_loop(NULL);
}
static void unequal_loop(void *unused) { ow_parallel_for(2, 1, unequal, &(atomic_int){0}); }

static void long_product(void *unused) {
  static float one = 1, c[64 * 64];
  const ow_matrix ones = {&one, ow_float32, 0, 0};
  ow_gemm(&(ow_product){
      .m = 64, .n = 64, .k = 1ll << 40, .a = ones, .b = ones, .c = {c, ow_float32, 64, 1}});
}

static void expect_interruption(void (*body)(void *), int threads, int first_refusals) {
  ow_set_num_threads(threads);
  refusals = first_refusals;
  CHECK(ow_interruptible(protect, body, should_stop) == OW_INTERRUPTED, "%d threads", threads);
  CHECK(refusals == -1, "%d", refusals);
  CHECK(!ow_protect(short_loop, NULL), "%s", ow_last_error());
}

int main(void) {
  alarm(50);
  caller = pthread_self();
  expect_interruption(long_loop, 1, 0);
  expect_interruption(long_loop, 3, 1);
  expect_interruption(unequal_loop, 2, 0);
  expect_interruption(long_product, 1, 0);
  expect_interruption(long_product, 2, 0);
  return 0;
}
