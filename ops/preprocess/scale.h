// x / 255, correctly rounded, for a float or a vector of them on either device.
#ifndef OPS_PREPROCESS_SCALE_H_
#define OPS_PREPROCESS_SCALE_H_

// A byte needs no division. The first product is exact, and the second is off by under 2^-14 of the
// sum's last place. A multiple of 1/255 is at least 1/510 of a place from a tie, so both round
// alike.
#define OVER_255(x, is_byte) \
  ((is_byte) ? (x) * (257.0f / 65536) + (x) * (1.0f / 255 / 65536) : (x) / 255)

#endif
