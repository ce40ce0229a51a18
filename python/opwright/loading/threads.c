// Lends an exported model the threads of Opwright's runtime.
#include <stdint.h>

void ow_parallel_for(int64_t count, int64_t grain, void (*task)(void *, int64_t, int64_t),
                     void *context);

typedef struct {
  void (*work)(void *job, int worker);
  void *job;
} loop;

static void run_workers(void *context, int64_t begin, int64_t end) {
  const loop *l = context;
  for (int64_t worker = begin; worker < end; worker++) l->work(l->job, worker);
}

// The `run` of a model's pool.
void ow_lend_threads(void *self, int count, void (*work)(void *job, int worker), void *job) {
  ow_parallel_for(count, 1, run_workers, &(loop){work, job});
}
