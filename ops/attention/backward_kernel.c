// Flash attention's backward pass, which recomputes the weights w:
//
//   grad_w = grad v^T      delta = sum(w * grad_w) for each query      grad_s = w (grad_w - delta)
//   grad_v = w^T grad      grad_q = grad_s k * scale      grad_k = grad_s^T q * scale
//
// A group goes in rounds. First some strips of queries get their w, grad_s and grad_q, each on any
// thread. Then each tile of keys, on any thread, adds up what they give it, strip by strip. So the
// order of that sum does not depend on the strips in a round, and there are no copies to merge.
#include "backward_strip.h"

typedef struct {
  problem p;
  const ow_tensor *grad, *grad_q, *grad_k, *grad_v;
  int64_t first_group, width;  // the most strips in a round
} backward_job;

typedef struct {
  const backward_job *job;
  int64_t group, first, count;  // the round's first query, and its strips
  operands x;
  ow_real *grad_k, *grad_v;
  strip *strips;
} round_state;

static void read_kv(void *context, int64_t begin, int64_t end) {
  const round_state *r = context;
  const problem *p = &r->job->p;
  const view k = view_of(p, p->k, r->group, KEYS), v = view_of(p, p->v, r->group, KEYS);
  for (int64_t tile = begin; tile < end; tile++) {
    const int64_t first = tile * TILE, count = ow_min_i64(TILE, p->keys - first);
    r->x.is_finite[tile] =
        read_rows(r->x.keys + first * p->key_pitch, p->key_pitch, k, first, count);
    read_rows(r->x.values + first * p->value_pitch, p->value_pitch, v, first, count);
    memset(r->grad_k + first * p->key_pitch, 0, count * p->key_pitch * sizeof(ow_real));
    memset(r->grad_v + first * p->value_pitch, 0, count * p->value_pitch * sizeof(ow_real));
  }
}

static void grad_q_task(void *context, int64_t begin, int64_t end) {
  const round_state *r = context;
  const problem *p = &r->job->p;
  const int64_t pitch = p->key_pitch;
  const view grad_q = view_of(p, r->job->grad_q, r->group, QUERIES);
  for (int64_t i = begin; i < end; i++) {
    strip *s = &r->strips[i];
    start_strip(s, p, r->job->grad, r->group, r->first + i * STRIP);
    recompute_softmax(s, p, &r->x);
    accumulate_grad_q(s, p, &r->x);
    transpose(s->rows, pitch, s->grad_q, PITCH, p->key_size, s->count, 1);
    write_rows(grad_q, s->first, s->count, s->rows, pitch, p->scale);
  }
}

static void grad_kv_task(void *context, int64_t begin, int64_t end) {
  const round_state *r = context;
  const problem *p = &r->job->p;
  for (int64_t tile = begin; tile < end; tile++) {
    for (const strip *s = r->strips; s < r->strips + r->count; s++) {
      if (tile >= s->tiles) continue;
      const int64_t first = tile * TILE, count = s->records[tile].count;
      multiply(
          &(product){count, p->value_size, s->count, s->weights + first * PITCH, PITCH, 1, s->grads,
                     p->value_pitch, r->grad_v + first * p->value_pitch, p->value_pitch, r->x.ones},
          s->grads_are_finite ? PLAIN : WEIGHTS_IN_A);
      multiply(&(product){count, p->key_size, s->count, s->grad_scores + first * PITCH, PITCH, 1,
                          s->queries, p->key_pitch, r->grad_k + first * p->key_pitch, p->key_pitch,
                          r->x.ones},
               s->queries_are_finite ? PLAIN : WEIGHTS_IN_A);
    }
  }
}

static void write_grad_kv(void *context, int64_t begin, int64_t end) {
  const round_state *r = context;
  const problem *p = &r->job->p;
  write_rows(view_of(p, r->job->grad_k, r->group, KEYS), begin, end - begin,
             r->grad_k + begin * p->key_pitch, p->key_pitch, p->scale);
  write_rows(view_of(p, r->job->grad_v, r->group, KEYS), begin, end - begin,
             r->grad_v + begin * p->value_pitch, p->value_pitch, 1);
}

static round_state allocate_rounds(const backward_job *job) {
  const problem *p = &job->p;
  const int64_t widest = ow_max_i64(PANEL, ow_max_i64(p->key_pitch, p->value_pitch));
  ow_real *ones = ow_scratch(ow_real, widest);
  for (int64_t c = 0; c < widest; c++) ones[c] = 1;
  round_state r = {job, .strips = ow_scratch(strip, job->width)};
  r.x = (operands){ow_scratch(ow_real, p->keys * p->key_pitch),
                   ow_scratch(ow_real, p->keys * p->value_pitch),
                   ow_scratch(bool, ow_ceil_div(p->keys, TILE)), ones};
  r.grad_k = ow_scratch(ow_real, p->keys * p->key_pitch);
  r.grad_v = ow_scratch(ow_real, p->keys * p->value_pitch);
  for (int64_t i = 0; i < job->width; i++) allocate_strip(&r.strips[i], p);
  return r;
}

// Within a task, the parallel loops here stay on that task's thread.
static void differentiate(void *context, int64_t begin, int64_t end) {
  const backward_job *job = context;
  const problem *p = &job->p;
  round_state r = allocate_rounds(job);
  for (r.group = job->first_group + begin; r.group < job->first_group + end; r.group++) {
    ow_parallel_for(ow_ceil_div(p->keys, TILE), grain_for(p, 8 * TILE), read_kv, &r);
    for (r.first = 0; r.first < p->queries; r.first += r.count * STRIP) {
      r.count = ow_min_i64(job->width, ow_ceil_div(p->queries - r.first, STRIP));
      ow_parallel_for(r.count, 1, grad_q_task, &r);
      ow_parallel_for(r.strips[r.count - 1].tiles, 1, grad_kv_task, &r);
    }
    ow_parallel_for(p->keys, grain_for(p, 8), write_grad_kv, &r);
  }
}

OW_KERNEL void kernel(const ow_tensor *grad, const ow_tensor *q, const ow_tensor *k,
                      const ow_tensor *v, bool causal, const ow_value *scale, const ow_tensor *mask,
                      const ow_tensor *grad_q, const ow_tensor *grad_k, const ow_tensor *grad_v) {
  backward_job job = {problem_of(q, k, v, causal, scale, mask), grad, grad_q, grad_k, grad_v, 0, 1};
  const problem *p = &job.p;
  // Whole groups make the cheapest tasks. But threads share those that would leave most of them
  // idle, and long ones, whose working memory is then needed only once.
  enum { LONG = 4096 };
  const int64_t threads = ow_num_threads(), rest = p->groups % threads;
  const int64_t width = ow_min_i64(threads, ow_ceil_div(p->queries, STRIP));
  const bool is_long = p->keys >= LONG && width == threads;
  const int64_t shared = is_long ? p->groups : 2 * rest <= width ? rest : 0;
  const int64_t whole = p->groups - shared;
  ow_parallel_for(whole, grain_for(p, 3 * p->queries * p->keys), differentiate, &job);
  job.first_group = whole, job.width = width;
  if (shared) differentiate(&job, 0, shared);
}
