// Cache lines that will soon be read or written. The products fetch them a few at a time, so that
// the copies before and after them do not wait for memory. No result depends on this.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_PREFETCH_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_PREFETCH_H_

#include "layout.h"

enum { QUEUE_LINES = 8192, LINES_AT_ONCE = 20 };

// The lines that were added last are the most urgent, and go first.
typedef struct {
  const char **first, **end;
} prefetch_queue;

static inline prefetch_queue empty_queue(void) {
  const char **room = ow_scratch(const char *, QUEUE_LINES);
  return (prefetch_queue){room, room};
}

// Fetches `count` lines, or as many as a core can wait for at once.
OW_INLINE void prefetch(prefetch_queue *q, int64_t count) {
  const char **next = q->end;
  if (next == q->first) return;
  q->end -= ow_min_i64(ow_min_i64(count, LINES_AT_ONCE), next - q->first);
  for (const char **stop = q->end; next != stop;) __builtin_prefetch(*--next, 0, 2);
}

typedef struct {
  int64_t size, step;
} dimension;

// Adds a block of elements, if its last dimension has no large gaps and half the room left holds
// it.
static void enqueue(prefetch_queue *q, const char *from, ow_dtype dtype, dimension outer,
                    dimension middle, dimension inner) {
  if (inner.step < 1 || inner.step > 4) return;
  inner.size *= inner.step;
  if (middle.step <= inner.size && middle.step > 0)
    inner.size += (middle.size - 1) * middle.step, middle.size = 1;
  const int64_t size = size_of(dtype);
  const int64_t lines = ow_ceil_div(inner.size * size + (uintptr_t)from % 64, 64);
  const char **end = q->end;
  if (2 * outer.size * middle.size * lines > q->first + QUEUE_LINES - end) return;
  for (int64_t i = outer.size - 1; i >= 0; i--) {
    for (int64_t j = middle.size - 1; j >= 0; j--) {
      const char *row = from + (i * outer.step + j * middle.step) * size;
      for (int64_t k = lines - 1; k >= 0; k--) *end++ = row + 64 * k;
    }
  }
  q->end = end;
}

// Some inputs of the filters of one group, or of one filter of each group.
static inline void enqueue_filters(prefetch_queue *q, const ow_convolution *c, int64_t first,
                                   int64_t count) {
  const ow_filters *w = &c->w;
  const char *from = advance(c, w->data, first * w->input);
  const dimension lanes = {c->groups * c->outputs, c->groups > 1 ? w->group : w->output};
  const dimension inputs = {ow_min_i64(count, c->inputs - first), w->input},
                  taps = {c->axes[0].taps * c->axes[1].taps, w->step[1]};
  if (lanes.step == 1) enqueue(q, from, c->dtype, inputs, taps, lanes);
  else if (inputs.step == 1) enqueue(q, from, c->dtype, lanes, taps, inputs);
  else if (lanes.step >= inputs.step) enqueue(q, from, c->dtype, lanes, inputs, taps);
  else enqueue(q, from, c->dtype, inputs, lanes, (dimension){lanes.step, 1});
}

#endif
