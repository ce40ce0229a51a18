// The targets, checked before anything is written.
#ifndef OPS_CROSS_ENTROPY_TARGETS_H_
#define OPS_CROSS_ENTROPY_TARGETS_H_

#include "opwright/kernel.h"

#define OUT_OF_RANGE                                                                              \
  "target has %ld at position %ld, in row-major order; supported: 0 to %ld, or the ignore_index " \
  "%ld"

typedef struct {
  const int64_t *classes;  // for each position
  int64_t ignored;         // the class that does not count
  int64_t count, counted;  // all positions, and those that count
} targets;

static targets checked_targets(const ow_tensor *target, int64_t classes, int64_t ignored) {
  targets t = {ow_contiguous(target).data, ignored, ow_numel(target)};
  for (int64_t k = 0; k < t.count; k++) {
    const int64_t class = t.classes[k], last = classes - 1;
    if (class == ignored) continue;
    const bool is_known = class >= 0 && class <= last;
    if (!is_known) ow_raise(OW_VALUE_ERROR, OUT_OF_RANGE, class, k, last, ignored);
    t.counted++;
  }
  return t;
}

OW_KERNEL bool is_counted(const targets *t, int64_t position) {
  return t->classes[position] != t->ignored;
}

#endif
