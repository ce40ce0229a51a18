// Medians of 3 x 3 and 5 x 5 by comparisons alone, for both devices. A walk goes down a column, two
// rows at a time. Each row's pixels are sorted once, for all the windows that have them, and two
// windows share what they make of their common rows. The compiler drops the unused comparisons.
#ifndef OPS_MEDIAN_BLUR_NETWORKS_H_
#define OPS_MEDIAN_BLUR_NETWORKS_H_

#ifdef __cplusplus
#include "opwright/image/order.cuh"
#define NETWORK         \
  template <class keys> \
  static OW_DEVICE
#define UNROLLED _Pragma("unroll")
#else
#include "opwright/image/order.h"
typedef ow_keys keys;
#define NETWORK OW_KERNEL
#define UNROLLED _Pragma("GCC unroll 32")
#endif

NETWORK void order(keys *v, int a, int b) {
  const keys low = ow_lower(v[a], v[b]);
  v[b] = ow_higher(v[a], v[b]);
  v[a] = low;
}

NETWORK void copy(keys *to, const keys *from, int count) {
  UNROLLED for (int k = 0; k < count; k++) to[k] = from[k];
}

// Of three or five.
NETWORK void sort(keys *v, int count) {
  if (count == 5) order(v, 0, 3), order(v, 1, 4), order(v, 0, 2), order(v, 1, 3), order(v, 0, 1);
  if (count == 5) order(v, 2, 4), order(v, 1, 2), order(v, 3, 4), order(v, 2, 3);
  else order(v, 0, 1), order(v, 1, 2), order(v, 0, 1);
}

// Batcher's merge of two sorted runs, as if infinities padded them to 16 at their outer ends.
NETWORK void merge(keys *to, const keys *a, const keys *b, int count) {
  copy(to, a, count);
  copy(to + count, b, count);
  UNROLLED for (int stage = 0; stage < 5; stage++) {
    const int gap = 16 >> stage;
    UNROLLED for (int k = 0; k < 2 * count; k++) {
      if (k + gap < 2 * count && (stage == 0 || (k + 16 - count) / gap % 2)) order(to, k, k + gap);
    }
  }
}

NETWORK keys clamp(keys v, keys low, keys high) { return ow_higher(low, ow_lower(v, high)); }

// `rows` is four sorted rows of three. A median of nine is that of the highest low, the middle
// middle and the lowest high.
NETWORK void two_of_nine(keys *medians, keys (*rows)[5]) {
  const keys low = ow_higher(rows[1][0], rows[2][0]), high = ow_lower(rows[1][2], rows[2][2]);
  keys middles[] = {rows[1][1], rows[2][1]};
  order(middles, 0, 1);
  UNROLLED for (int k = 0; k < 2; k++) {
    const keys *own = rows[3 * k];
    keys ends[] = {ow_higher(low, own[0]), ow_lower(high, own[2])};
    order(ends, 0, 1);
    medians[k] = clamp(clamp(own[1], middles[0], middles[1]), ends[0], ends[1]);
  }
}

// `rows` is six sorted rows of five. `pair` is rows 1 and 2 merged, and becomes rows 3 and 4. Of
// these twenty, only ranks 7 to 12 can be a median.
NETWORK void two_of_twenty_five(keys *medians, keys (*rows)[5], keys *pair) {
  keys next[10], common[20];
  merge(next, rows[3], rows[4], 5);
  merge(common, pair, next, 10);
  copy(pair, next, 10);
  UNROLLED for (int k = 0; k < 2; k++) {
    medians[k] = common[12];
    UNROLLED for (int j = 0; j < 5; j++) medians[k] =
        ow_lower(medians[k], ow_higher(common[11 - j], rows[5 * k][j]));
  }
}

// A walk starts with size - 1 rows.
NETWORK void start_walk(keys (*rows)[5], keys *pair, int size) {
  UNROLLED for (int r = 0; r < size - 1; r++) sort(rows[r], size);
  if (size == 5) merge(pair, rows[1], rows[2], 5);
}

// Each step brings two more, and makes room for the next two.
NETWORK void step_walk(keys *medians, keys (*rows)[5], keys *pair, int size) {
  sort(rows[size - 1], size);
  sort(rows[size], size);
  if (size == 3) two_of_nine(medians, rows);
  else two_of_twenty_five(medians, rows, pair);
  UNROLLED for (int r = 0; r < size - 1; r++) copy(rows[r], rows[r + 2], size);
}

#endif
