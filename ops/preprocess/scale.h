// x / max_value, correctly rounded, for a float or a vector of them on either device.
#ifndef OPS_PREPROCESS_SCALE_H_
#define OPS_PREPROCESS_SCALE_H_

#include "opwright/op.h"

// The contract lets only uint8 leave it out.
static inline float max_value_of(const ow_value *given) { return given ? given->real : 255; }

// A byte over 255 needs no division. The first product is exact, and the second is off by under
// 2^-14 of the sum's last place. A multiple of 1/255 is at least 1/510 of a place from a tie, so
// both round alike.
#define SCALED(x, is_byte, max_value)                                                    \
  ((is_byte) && (max_value) == 255 ? (x) * (257.0f / 65536) + (x) * (1.0f / 255 / 65536) \
                                   : (x) / (max_value))

#endif
