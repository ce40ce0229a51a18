// What a fold's kernel sees on the CPU, beside opwright/kernel.h.
#ifndef OPWRIGHT_KINDS_FOLD_VALUES_H_
#define OPWRIGHT_KINDS_FOLD_VALUES_H_

#include "opwright/elements.h"

// A place in a row, for each lane.
typedef OW_VECTOR(__typeof__(ow_lane_numbers()[0])) ow_position;

OW_INLINE ow_position ow_no_position(void) { return INT32_MAX + (ow_position){0}; }

OW_INLINE ow_mask ow_is_nan(ow_vec x) {
  const ow_vec same = x;  // or an integer's comparison with itself draws a warning
  return x != same;
}

// No value of the dtype is below it.
OW_INLINE ow_vec ow_lowest(void) {
#if OW_FLOATING
  return ow_splat(-INFINITY);
#else
  return ow_splat((ow_real)-1 > 0 ? 0 : (uint64_t)1 << (8 * sizeof(ow_real) - 1));
#endif
}

OW_INLINE void ow_store_positions(int64_t *p, ow_index i, ow_position places) {
  for (int k = 0; k < i.count; k++) p[i.offset + k] = places[k];
}

#endif
