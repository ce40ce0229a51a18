// The k-th largest of some groups' maxima is a floor for the k-th largest element. One pass finds
// it, and a second collects the few elements that reach it, which are then sorted.
#include "opwright/kernel.h"

#include "opwright/routines/selection.h"

// `entries` has room for a row.
static ow_real floor_of(int64_t length, const ow_t *x, int64_t k, ow_entry *entries) {
  const int64_t groups = ow_round_up(ow_max_i64(2 * k, ow_min_i64(length / 16, 64)), OW_LANES);
  if (2 * groups > length) return -INFINITY;
  ow_real *peaks = ow_scratch(ow_real, groups);
  OW_FOR(i, ow_row_of(groups), ow_store(peaks, i, ow_splat(-INFINITY)));
  for (const ow_t *part = x; part + groups <= x + length; part += groups)
    OW_FOR(i, ow_row_of(groups),
           ow_store(peaks, i, ow_greater(ow_load(part, i), ow_load(peaks, i))));
  for (int64_t g = 0; g < groups; g++) entries[g] = (ow_entry){~OW_KEY(peaks[g]), g};
  ow_introselect(entries, groups, k - 1);
  return peaks[entries[k - 1].position];
}

OW_KERNEL void kernel(int64_t length, const ow_t *x, int64_t k, ow_t *values, int64_t *indices) {
  ow_entry *entries = ow_scratch(ow_entry, 2 * length);
  const ow_real least = floor_of(length, x, k, entries);
  int64_t count = 0;
  OW_FOR(i, ow_row_of(length), ({
           // Once there are k, an element that only equals the floor comes too late.
           const ow_vec v = ow_load(x, i);
           const ow_mask reaches = ~(count < k ? v < least : v <= least);
           for (int lane = 0; ow_any((ow_vi32)reaches) && lane < i.count; lane++)
             entries[count].position = i.offset + lane, count -= reaches[lane];
         }));
  for (int64_t j = 0; j < count; j++) entries[j].key = ~OW_KEY(ow_get(x + entries[j].position));
  ow_stable_sort(entries, entries + count, count);
  for (int64_t j = 0; j < k; j++) values[j] = x[indices[j] = entries[j].position];
}
