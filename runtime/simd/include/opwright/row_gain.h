// A row whose squares overflow or underflow is multiplied by a gain first: a power of two, which
// rounds nothing. Two steps bring any finite row into range.
#ifndef OPWRIGHT_ROW_GAIN_H_
#define OPWRIGHT_ROW_GAIN_H_

#define OW_GAIN_STEP(R) ((R)(sizeof(R) == 4 ? 0x1p52 : 0x1p400))
#define OW_GAIN_STEPS 2

// Of a mean square plus eps. From here up, the squares that underflow do not count.
#define OW_LEAST_POWER(R) ((R)(sizeof(R) == 4 ? 0x1p-100 : 0x1p-900))
#define OW_IS_IN_RANGE(R, power) (((power) >= OW_LEAST_POWER(R)) & ((power) < (R)INFINITY))

// The gain to try after one that gave this power, on either device. A row that is in range keeps
// its gain, and so its bits, whatever its neighbours need.
#define OW_NEXT_GAIN(R, gain, power)  \
  ow_select(                          \
      OW_IS_IN_RANGE(R, power), gain, \
      ow_select((power) < OW_LEAST_POWER(R), (gain) * OW_GAIN_STEP(R), (gain) / OW_GAIN_STEP(R)))

// Whether any lane of a CPU vector needs one.
#define OW_NEEDS_GAIN(power) ow_any((ow_vi32)~OW_IS_IN_RANGE(ow_real, power))

#endif
