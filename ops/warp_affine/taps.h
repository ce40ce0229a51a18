// The source pixels that a position reads, which are its taps. For both devices.
#ifndef OPS_WARP_AFFINE_TAPS_H_
#define OPS_WARP_AFFINE_TAPS_H_

#include "opwright/image/anywhere.h"
#include "opwright/op.h"

// No position is further out, so an int holds it.
enum { FARTHEST = 1 << 30 };

// The source pixels that a result reads along each side.
OW_ANYWHERE int taps_of(int interpolation) {
  return interpolation == INTERPOLATION_NEAREST    ? 1
         : interpolation == INTERPOLATION_BILINEAR ? 2
                                                   : 4;
}

// A position is clamped to these.
typedef struct {
  float low, high;
} reach;

// OpenCV's bicubic reaches no further beyond an edge than the side is long, or 16.
static inline reach reach_of(int length, int taps) {
  const float beyond = ow_max_i64(length, 16);
  return taps == 4 ? (reach){-beyond, 2 * beyond} : (reach){-(float)FARTHEST, (float)FARTHEST};
}

// NaN becomes the lowest position.
OW_ANYWHERE float within_reach(float at, reach limits) {
  const float raised = at > limits.low ? at : limits.low;
  return raised < limits.high ? raised : limits.high;
}

OW_ANYWHERE int first_tap(float position, int taps) {
  return taps == 1 ? (int)rintf(position) : (int)floorf(position) - (taps == 4);
}

OW_ANYWHERE bool misses(int first, int last, int length) { return last < 0 || first >= length; }

#endif
