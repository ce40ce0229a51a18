// Medians of 3 x 3 and 5 x 5 by comparisons alone, for both devices. A walk goes down a column, two
// rows at a time. Each row's pixels are sorted once, for all the windows that have them, and two
// windows share what they make of their common rows. The compiler drops the unused comparisons.
#ifndef OPS_MEDIAN_BLUR_SORTING_NETWORKS_H_
#define OPS_MEDIAN_BLUR_SORTING_NETWORKS_H_

#ifdef __cplusplus
#include "opwright/image/order.cuh"
#define NETWORK         \
  template <class keys> \
  static OW_DEVICE
#define OW_UNROLLED(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#else
#include "opwright/image/order.h"
typedef ow_keys keys;
#define NETWORK OW_KERNEL
#endif

// A compare-exchange.
NETWORK void sort2(keys *v, int a, int b) {
  const keys low = ow_lower(v[a], v[b]);
  v[b] = ow_higher(v[a], v[b]);
  v[a] = low;
}

NETWORK void copy(keys *to, const keys *from, int count) { OW_UNROLLED(k, count) to[k] = from[k]; }

// Of three or five.
NETWORK void sort(keys *v, int count) {
  if (count == 5) sort2(v, 0, 3), sort2(v, 1, 4), sort2(v, 0, 2), sort2(v, 1, 3), sort2(v, 0, 1);
  if (count == 5) sort2(v, 2, 4), sort2(v, 1, 2), sort2(v, 3, 4), sort2(v, 2, 3);
  else sort2(v, 0, 1), sort2(v, 1, 2), sort2(v, 0, 1);
}

// Batcher's merge of two sorted runs, as if infinities padded them to 16 at their outer ends.
NETWORK void merge(keys *to, const keys *a, const keys *b, int count) {
  copy(to, a, count);
  copy(to + count, b, count);
  OW_UNROLLED(stage, 5) {
    const int gap = 16 >> stage;
    OW_UNROLLED(k, 2 * count) {
      if (k + gap < 2 * count && (stage == 0 || (k + 16 - count) / gap % 2)) sort2(to, k, k + gap);
    }
  }
}

NETWORK keys clamp(keys v, keys low, keys high) { return ow_higher(low, ow_lower(v, high)); }

// `rows` is four sorted rows of three. A median of nine is that of the highest low, the middle
// middle and the lowest high.
NETWORK void two_medians_3x3(keys *medians, keys (*rows)[5]) {
  const keys low = ow_higher(rows[1][0], rows[2][0]), high = ow_lower(rows[1][2], rows[2][2]);
  keys middles[] = {rows[1][1], rows[2][1]};
  sort2(middles, 0, 1);
  OW_UNROLLED(k, 2) {
    const keys *own = rows[3 * k];
    keys ends[] = {ow_higher(low, own[0]), ow_lower(high, own[2])};
    sort2(ends, 0, 1);
    medians[k] = clamp(clamp(own[1], middles[0], middles[1]), ends[0], ends[1]);
  }
}

// `rows` is six sorted rows of five. `pair` is rows 1 and 2 merged, and becomes rows 3 and 4. Of
// these twenty, only ranks 7 to 12 can be a median.
NETWORK void two_medians_5x5(keys *medians, keys (*rows)[5], keys *pair) {
  keys next[10], common[20];
  merge(next, rows[3], rows[4], 5);
  merge(common, pair, next, 10);
  copy(pair, next, 10);
  OW_UNROLLED(k, 2) {
    medians[k] = common[12];
    OW_UNROLLED(j, 5) medians[k] = ow_lower(medians[k], ow_higher(common[11 - j], rows[5 * k][j]));
  }
}

// A walk starts with size - 1 rows.
NETWORK void start_walk(keys (*rows)[5], keys *pair, int size) {
  OW_UNROLLED(r, size - 1) sort(rows[r], size);
  if (size == 5) merge(pair, rows[1], rows[2], 5);
}

// Each step brings two more, and makes room for the next two.
NETWORK void step_walk(keys *medians, keys (*rows)[5], keys *pair, int size) {
  sort(rows[size - 1], size);
  sort(rows[size], size);
  if (size == 3) two_medians_3x3(medians, rows);
  else two_medians_5x5(medians, rows, pair);
  OW_UNROLLED(r, size - 1) copy(rows[r], rows[r + 2], size);
}

#endif
