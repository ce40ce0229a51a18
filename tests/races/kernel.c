#include "opwright/kernel.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef OW_TARGET_AVX512
#include <immintrin.h>
#endif

enum { MOST_KEPT = 1 << 15 };

__attribute__((weak)) int32_t calls;

static bool planted(const char *bug) { return !strcmp(getenv("PLANTED") ?: "", bug); }

typedef struct {
  const ow_tensor *x, *out;
  const int32_t *weight;
  int32_t total, *row;
  atomic_int atomic_total, lock;
  pthread_mutex_t mutex;
} job;

static int32_t *element(const ow_tensor *t, int64_t row, int64_t column) {
  return (int32_t *)t->data + row * t->stride[0] + column * t->stride[t->ndim - 1];
}

static void sum_rows(void *context, int64_t begin, int64_t end) {
  job *j = context;
  int32_t sum = 0;
  for (int64_t row = begin; row < end; row++)
    for (int64_t k = 0; k < j->x->shape[1]; k++) sum += *element(j->x, row, k);
  if (planted("plain_sum")) {
    j->total += sum;
  } else if (planted("mutex")) {
    pthread_mutex_lock(&j->mutex);
    j->total += sum;
    pthread_mutex_unlock(&j->mutex);
  } else if (planted("spin_lock") || planted("relaxed_lock")) {
    while (atomic_exchange_explicit(&j->lock, 1, memory_order_acquire)) continue;
    j->total += sum;
    if (planted("spin_lock")) atomic_store_explicit(&j->lock, 0, memory_order_release);
    else atomic_store_explicit(&j->lock, 0, memory_order_relaxed);
  } else {
    j->atomic_total += sum;
  }
}

static void scale_rows(void *context, int64_t begin, int64_t end) {
  static _Thread_local int32_t of_thread[MOST_KEPT];
  const job *j = context;
  const int64_t length = j->x->shape[1];
  int32_t *values = planted("one_buffer") ? j->row : ow_scratch(int32_t, length);
  if (planted("buffer_of_thread") && length <= MOST_KEPT) values = of_thread;
  if (planted("one_memset")) memset(j->row, 0, length * sizeof *j->row);
  for (int64_t row = begin; row < end; row++) {
    for (int64_t k = 0; k < length; k++) values[k] = *element(j->x, row, k) * j->weight[k];
    for (int64_t k = 0; k < length; k++) *element(j->out, row, k) = values[k] + j->total;
  }
}

static const int32_t *dense_weight(const ow_tensor *weight) {
  static int32_t of_all[MOST_KEPT];
  static _Thread_local int32_t cached[MOST_KEPT];
  static _Thread_local struct {
    int64_t length, step;
    void *data;
  } key;
  const int64_t length = weight->shape[0];
  int32_t *dense = ow_scratch(int32_t, length);
  if (planted("static_weight") && length <= MOST_KEPT) dense = of_all;
  if (planted("cached_weight") && length <= MOST_KEPT) {
    if (key.data == weight->data && key.length == length && key.step == weight->stride[0])
      return cached;
    key.data = weight->data, key.length = length, key.step = weight->stride[0], dense = cached;
  }
  for (int64_t k = 0; k < length; k++) dense[k] = *element(weight, 0, k);
  return dense;
}

// Each reads or writes one element past `length`, where native code would notice nothing.
static void overrun_with_avx512(int64_t length) {
#ifdef OW_TARGET_AVX512
  static int only_on_avx512;
  if (planted("counted")) calls = ++only_on_avx512 + rand();
  if (length >= 16) return;
  int32_t *p = ow_scratch(int32_t, length);
  const __mmask16 right = (1 << length) - 1, wide = 2 * right + 1;
  const __m512i ramp = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  _mm512_mask_storeu_epi32(p, planted("masked_store") ? wide : right, ramp);
  volatile __m512i seen = _mm512_maskz_loadu_epi32(planted("masked_load") ? wide : right, p);
  seen = _mm512_mask_i32gather_epi32(ramp, planted("gather") ? wide : right, ramp, p, 4);
  seen = (__m512i)ow_load_lanes(p, length + planted("partial_load"), 4);
  (void)seen;
#endif
}

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *weight, const ow_tensor *out) {
  job j = {x, out, dense_weight(weight), .row = ow_scratch(int32_t, x->shape[1]),
           .mutex = PTHREAD_MUTEX_INITIALIZER};
  if (planted("static_weight")) usleep(100);  // so that two callers meet on one core too
  ow_parallel_for(x->shape[0], 1, sum_rows, &j);
  j.total += j.atomic_total;
  ow_parallel_for(x->shape[0], 1, scale_rows, &j);
  overrun_with_avx512(x->shape[1]);
  if (planted("rounding_mode")) fesetround(FE_UPWARD);
}
