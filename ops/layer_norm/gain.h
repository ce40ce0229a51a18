// A row whose squares overflow or underflow is multiplied by a gain first: a power of two, which
// rounds nothing. Two steps bring any finite row into range.
#ifndef OPS_LAYER_NORM_GAIN_H_
#define OPS_LAYER_NORM_GAIN_H_

#define GAIN_STEP(R) ((R)(sizeof(R) == 4 ? 0x1p52 : 0x1p400))
#define GAIN_STEPS 2

// Of a mean square plus eps. From here up, the squares that underflow do not count.
#define LEAST_POWER(R) ((R)(sizeof(R) == 4 ? 0x1p-100 : 0x1p-900))
#define IS_IN_RANGE(R, power) (((power) >= LEAST_POWER(R)) & ((power) < (R)INFINITY))

#endif
