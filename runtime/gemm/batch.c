// Many products of one shape, spread over the threads.
#include "opwright/gemm.h"
#include "runtime/base/threads.h"

void ow_parallel_products(const ow_product *like, int64_t count, ow_task task, void *context) {
  enum { GRAIN = 1 << 18 };  // multiplications
  const int threads = ow_threads_at_hand();
  // A thin product costs what its reading does, and a tiny one what the call does.
  const double work = (like->m + 8.0) * (like->n + 8.0) * (like->k + 8.0);
  const bool is_shared = count % threads && count < 8 * threads && work > 4.0 * GRAIN * threads;
  ow_parallel_for(count, is_shared ? count : (int64_t)(GRAIN / work), task, context);
}

typedef struct {
  const ow_product *first;
  int64_t a_step, b_step, c_step, bias_step;
} batch;

static void advance(ow_matrix *x, int64_t elements) {
  if (x->data) x->data = (char *)x->data + elements * (ow_dtype_to_dlpack(x->dtype).bits / 8);
}

static void multiply_some(void *context, int64_t begin, int64_t end) {
  const batch *job = context;
  for (int64_t index = begin; index < end; index++) {
    ow_product p = *job->first;
    advance(&p.a, index * job->a_step);
    advance(&p.b, index * job->b_step);
    advance(&p.c, index * job->c_step);
    advance(&p.bias, index * job->bias_step);
    ow_gemm(&p);
  }
}

void ow_gemm_batch(const ow_product *first, int64_t count, int64_t a_step, int64_t b_step,
                   int64_t c_step, int64_t bias_step) {
  batch job = {first, a_step, b_step, c_step, bias_step};
  ow_parallel_products(first, count, multiply_some, &job);
}
