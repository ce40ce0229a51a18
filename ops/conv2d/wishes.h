// Cache lines that will soon be read or written. A product fetches them while it computes, so that
// the copies before and after it do not wait for memory. No result depends on this.
#ifndef OPS_CONV2D_WISHES_H_
#define OPS_CONV2D_WISHES_H_

#include "opwright/kernel.h"

enum { MOST_WISHES = 8192, MOST_AT_ONCE = 20, LINE = 64 / sizeof(ow_t) };

// A stack, since the latest wishes are the most urgent.
typedef struct {
  const ow_t **first, **end;
} wishes;

static wishes no_wishes(void) {
  const ow_t **room = ow_scratch(const ow_t *, MOST_WISHES);
  return (wishes){room, room};
}

// Fetches `count` lines, or as many as a core can wait for at once.
OW_INLINE void grant(wishes *w, int64_t count) {
  const ow_t **next = w->end;
  if (next == w->first) return;
  w->end -= ow_min_i64(ow_min_i64(count, MOST_AT_ONCE), next - w->first);
  for (const ow_t **stop = w->end; next != stop;) __builtin_prefetch(*--next, 0, 2);
}

typedef struct {
  int64_t size, step;
} extent;

// Adds a block of three dimensions, if the last has no large gaps and half the room left holds it.
static void wish(wishes *w, const ow_t *from, extent outer, extent middle, extent inner) {
  if (inner.step < 1 || inner.step > 4) return;
  inner.size *= inner.step;
  if (middle.step <= inner.size && middle.step > 0)
    inner.size += (middle.size - 1) * middle.step, middle.size = 1;
  const int64_t lines = ow_ceil_div(inner.size + (uintptr_t)from / sizeof(ow_t) % LINE, LINE);
  const ow_t **end = w->end;
  if (2 * outer.size * middle.size * lines > w->first + MOST_WISHES - end) return;
  for (int64_t i = outer.size - 1; i >= 0; i--) {
    for (int64_t j = middle.size - 1; j >= 0; j--) {
      for (int64_t k = lines - 1; k >= 0; k--)
        *end++ = from + i * outer.step + j * middle.step + k * LINE;
    }
  }
  w->end = end;
}

#endif
