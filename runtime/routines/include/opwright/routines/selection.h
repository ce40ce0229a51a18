// Selection, and sorting that is not stable.
//
// Torch does not say which of several equal elements topk, kthvalue and mode point at, but a model
// that routes by topk shows it. So these are the algorithms that eager runs on Linux, where they
// make the same moves: Musser's introsort and introselect, and Sedgewick's quickselect.
#ifndef OPWRIGHT_ROUTINES_SELECTION_H_
#define OPWRIGHT_ROUTINES_SELECTION_H_

#include "opwright/routines/sorting.h"

static inline void ow_exchange(ow_entry *a, ow_entry *b) {
  const ow_entry held = *a;
  *a = *b, *b = held;
}

// Puts `entry` into the hole at `top` of a heap: the hole sinks to a leaf, and then it rises.
static inline void ow_sift(ow_entry *heap, int64_t n, int64_t top, ow_entry entry) {
  int64_t hole = top;
  for (int64_t child; (child = 2 * hole + 1) < n; hole = child) {
    child += child + 1 < n && heap[child + 1].key >= heap[child].key;
    heap[hole] = heap[child];
  }
  for (; hole > top && heap[(hole - 1) / 2].key < entry.key; hole = (hole - 1) / 2) {
    heap[hole] = heap[(hole - 1) / 2];
  }
  heap[hole] = entry;
}

static inline void ow_make_heap(ow_entry *heap, int64_t n) {
  for (int64_t top = n / 2 - 1; top >= 0; top--) ow_sift(heap, n, top, heap[top]);
}

// Exchanges the largest of the heap for `outside`.
static inline void ow_pop(ow_entry *heap, int64_t n, ow_entry *outside) {
  const ow_entry entry = *outside;
  *outside = *heap;
  ow_sift(heap, n, 0, entry);
}

static inline void ow_sort_heap(ow_entry *heap, int64_t n) {
  while (--n > 0) ow_pop(heap, n, heap + n);
}

// Around a median of three. Returns the length of the lower part; `n` is more than 3.
static inline int64_t ow_partition(ow_entry *entries, int64_t n) {
  ow_entry *a = entries + 1, *b = entries + n / 2, *c = entries + n - 1;
  if (a->key >= b->key) a = b, b = entries + 1;
  ow_exchange(entries, b->key < c->key ? b : a->key < c->key ? c : a);
  for (int64_t low = 1, high = n - 1;; low++, high--) {
    while (entries[low].key < entries->key) low++;
    while (entries->key < entries[high].key) high--;
    if (low >= high) return low;
    ow_exchange(entries + low, entries + high);
  }
}

// After this many partitions a heap takes over, so that no input takes quadratic time.
static inline int ow_depth_limit(int64_t n) { return 2 * (63 - __builtin_clzll(n | 1)); }

static inline void ow_introsort(ow_entry *entries, int64_t n, int depth) {
  for (int64_t cut; n > 16; n = cut) {
    if (!depth--) {
      ow_make_heap(entries, n);
      ow_sort_heap(entries, n);
      return;
    }
    if (n > 1 << 16) ow_check_interrupt();
    cut = ow_partition(entries, n);
    ow_introsort(entries + cut, n - cut, depth);
  }
  ow_insertion_sort(entries, n);
}

// Afterwards entries[k] is as if sorted, and none before it is larger.
static inline void ow_introselect(ow_entry *entries, int64_t n, int64_t k) {
  for (int depth = ow_depth_limit(n); n > 3; depth--) {
    if (!depth) {
      ow_make_heap(entries, k + 1);
      for (int64_t i = k + 1; i < n; i++) {
        if (entries[i].key < entries->key) ow_pop(entries, k + 1, entries + i);
      }
      ow_exchange(entries, entries + k);
      return;
    }
    const int64_t cut = ow_partition(entries, n);
    if (cut <= k) {
      entries += cut, k -= cut, n -= cut;
    } else {
      n = cut;
    }
  }
  ow_insertion_sort(entries, n);
}

static inline void ow_put_in_order(ow_entry *a, ow_entry *b) {
  if (a->key > b->key) ow_exchange(a, b);
}

// As ow_introselect, with other moves.
static inline void ow_quickselect(ow_entry *entries, int64_t n, int64_t k) {
  ow_entry *first = entries, *last = entries + n - 1;
  while (last - first > 1) {
    ow_entry *low = first + 1, *high = last;
    ow_exchange(first + (last - first) / 2, low);
    ow_put_in_order(low, last);
    ow_put_in_order(first, last);
    ow_put_in_order(low, first);
    for (;; ow_exchange(low, high)) {
      while ((++low)->key < first->key) continue;
      while ((--high)->key > first->key) continue;
      if (high < low) break;
    }
    ow_exchange(first, high);
    if (high == entries + k) return;
    if (high < entries + k) {
      first = low;
    } else {
      last = high - 1;
    }
  }
  if (last > first) ow_put_in_order(first, last);
}

#endif
