// From the highest score down, each box is held against a vector of the kept ones at a time.
#include "opwright/kernel.h"

#include "opwright/routines/sorting.h"
#include "overlap.h"

static bool is_suppressed(const box *kept, int64_t count, box own, double threshold) {
  const ow_real limit = threshold;
  for (int64_t at = 0; at < count; at += OW_LANES) {
    const ow_vec overlap = overlap_of(*kept++, own);
    if (ow_any((ow_vi32)(limit > threshold ? overlap >= limit : overlap > limit))) return true;
  }
  return false;
}

OW_KERNEL int64_t kernel(const ow_tensor *boxes, const ow_tensor *scores, double threshold,
                         const ow_tensor *out) {
  const int64_t n = ow_size(boxes, 0);
  ow_entry *order = ow_scratch(ow_entry, 2 * n);
  for (int64_t k = 0; k < n; k++)
    order[k] = (ow_entry){~OW_KEY(((const ow_t *)scores->data)[k]), k};
  ow_stable_sort(order, order + n, n);

  box *kept = ow_scratch(box, ow_ceil_div(n, OW_LANES));
  int64_t count = 0;
  for (int64_t k = 0; k < n; k++) {
    if (k % 256 == 0) ow_check_interrupt();
    const ow_t *p = (const ow_t *)boxes->data + 4 * order[k].position;
    const box own = {ow_splat(p[0]), ow_splat(p[1]), ow_splat(p[2]), ow_splat(p[3])};
    if (is_suppressed(kept, count, own, threshold)) continue;
    box *to = kept + count / OW_LANES;
    const int lane = count % OW_LANES;
    if (!lane) *to = own;  // so the spare lanes hold a kept box too
    to->left[lane] = p[0], to->top[lane] = p[1], to->right[lane] = p[2], to->bottom[lane] = p[3];
    ((int64_t *)out->data)[count++] = order[k].position;
  }
  return count;
}
