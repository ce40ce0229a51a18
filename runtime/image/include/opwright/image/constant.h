// The pixel that a constant border repeats.
#ifndef OPWRIGHT_IMAGE_CONSTANT_H_
#define OPWRIGHT_IMAGE_CONSTANT_H_

#include <math.h>

#include "opwright/image/view.h"

// A channel of a `float[C]` argument, ready to be cast to float32, or to an unsigned integer of 1
// or 2 bytes. For those it is rounded to even and saturated, as in OpenCV.
static inline double ow_constant_of(ow_floats values, int channel, size_t element_bytes) {
  const double value = ow_for_channel(values, channel);
  if (element_bytes == sizeof(float)) return value;
  const double largest = element_bytes == 1 ? UINT8_MAX : UINT16_MAX;
  return value > largest ? largest : value > 0 ? rint(value) : 0;
}

#endif
