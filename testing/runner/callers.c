#include "callers.h"

#include <err.h>
#include <pthread.h>
#include <string.h>

#include "opwright/task.h"
#include "wire.h"

typedef struct {
  request *request;
  int rounds;
  pthread_barrier_t *start;
  pthread_t thread;
  size_t bytes;
  char *first, *latest;  // the elements of all results
} caller;

// With no buffer, it only counts the bytes.
static size_t gather(const request *r, char *elements) {
  size_t bytes = 0;
  for (const guarded *g = r->tensors; g < r->tensors + r->count; g++) {
    if (!g->bytes || !request_is_output(r, g)) continue;
    if (elements) guarded_gather(g, elements + bytes);
    bytes += g->bytes;
  }
  return bytes;
}

static void *call_repeatedly(void *context) {
  caller *c = context;
  ow_status status = OW_OK;
  // Only once: after a barrier, a short call would end before the other thread is awake.
  pthread_barrier_wait(c->start);
  for (int round = 0; !status && round < c->rounds; round++) {
    if ((status = request_call(c->request, NULL))) break;
    gather(c->request, round ? c->latest : c->first);
    if (round && memcmp(c->first, c->latest, c->bytes))
      status = ow_fail(OW_VALUE_ERROR, "the same call gave other results when it was repeated");
  }
  request_end(c->request, status);
  return NULL;
}

void call_together(request **requests, int count, int rounds) {
  caller *callers = request_memory(count * sizeof *callers);
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, count);
  for (int k = 0; k < count; k++) {
    caller *c = &callers[k];
    *c = (caller){requests[k], rounds, &start, .bytes = gather(requests[k], NULL)};
    c->first = request_memory(c->bytes), c->latest = request_memory(c->bytes);
    if (pthread_create(&c->thread, NULL, call_repeatedly, c)) errx(2, "no thread for a caller");
  }
  for (int k = 0; k < count; k++) pthread_join(callers[k].thread, NULL);
  pthread_barrier_destroy(&start);
}
