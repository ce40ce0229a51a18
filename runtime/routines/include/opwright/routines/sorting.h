// Stable sorting. Elements of any type become unsigned keys that have the same order.
#ifndef OPWRIGHT_ROUTINES_SORTING_H_
#define OPWRIGHT_ROUTINES_SORTING_H_

#include "opwright/interrupt.h"
#include "opwright/routines/scalar.h"

typedef struct {
  uint64_t key;
  int64_t position;
} ow_entry;

// NaN is the largest, and adding 0 makes the two zeros equal.
static inline uint64_t ow_float_key(float x) {
  const uint32_t bits = OW_BITCAST(uint32_t, float, x + 0.0f);
  return x != x ? UINT32_MAX : bits ^ (-(bits >> 31) | 1u << 31);
}
static inline uint64_t ow_double_key(double x) {
  const uint64_t bits = OW_BITCAST(uint64_t, double, x + 0.0);
  return x != x ? UINT64_MAX : bits ^ (-(bits >> 63) | 1ull << 63);
}
static inline uint64_t ow_signed_key(int64_t x) { return (uint64_t)x ^ 1ull << 63; }
static inline uint64_t ow_unsigned_key(uint64_t x) { return x; }
#define OW_KEY(x)                \
  _Generic((x),                  \
      float: ow_float_key,       \
      double: ow_double_key,     \
      uint64_t: ow_unsigned_key, \
      default: ow_signed_key)(x)

static inline void ow_insertion_sort(ow_entry *entries, int64_t n) {
  for (int64_t i = 1, j; i < n; i++) {
    const ow_entry next = entries[i];
    for (j = i; j && next.key < entries[j - 1].key; j--) entries[j] = entries[j - 1];
    entries[j] = next;
  }
}

static inline void ow_merge_sort(ow_entry *entries, ow_entry *spare, int64_t n) {
  if (n <= 12) {
    ow_insertion_sort(entries, n);
    return;
  }
  const int64_t half = n / 2;
  ow_merge_sort(entries, spare, half);
  ow_merge_sort(entries + half, spare, n - half);
  memcpy(spare, entries, half * sizeof *spare);
  ow_entry *left = spare, *right = entries + half, *next = entries;
  while (left < spare + half && right < entries + n) {
    // No branch, since it could not be predicted.
    const bool is_right = right->key < left->key;
    *next++ = *(is_right ? right : left);
    right += is_right, left += !is_right;
  }
  memcpy(next, left, (spare + half - left) * sizeof *spare);
}

// One pass for each byte in which the keys differ.
static inline void ow_radix_sort(ow_entry *entries, ow_entry *spare, int64_t n) {
  uint64_t differing = 0;
  for (int64_t i = 0; i < n; i++) differing |= entries[i].key ^ entries[0].key;
  ow_entry *from = entries, *to = spare;
  for (int shift = 0; shift < 64; shift += 8) {
    if (!(differing >> shift & 255)) continue;
    ow_check_interrupt();
    int64_t starts[257] = {0};
    for (int64_t i = 0; i < n; i++) starts[(from[i].key >> shift & 255) + 1]++;
    for (int digit = 1; digit < 256; digit++) starts[digit] += starts[digit - 1];
    for (int64_t i = 0; i < n; i++) to[starts[from[i].key >> shift & 255]++] = from[i];
    ow_entry *const sorted = to;
    to = from, from = sorted;
  }
  if (from != entries) memcpy(entries, from, n * sizeof *from);
}

// `spare` has room for `n` too.
static inline void ow_stable_sort(ow_entry *entries, ow_entry *spare, int64_t n) {
  (n < 256 ? ow_merge_sort : ow_radix_sort)(entries, spare, n);
}

#endif
