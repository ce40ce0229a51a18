// A neighbour's weight is 2^(colour * d^2 + space * r^2), where d is the sum of the guide's
// differences over its channels and r is the distance. Both devices compute it in the same steps.
#ifndef OPS_BILATERAL_FILTER_WEIGHTS_H_
#define OPS_BILATERAL_FILTER_WEIGHTS_H_

#include "opwright/image/anywhere.h"

// A lower exponent is raised to this. Beside the centre's weight of 1 neither counts, and no
// product is subnormal.
#define LEAST_EXPONENT -64.0f
// Adding this rounds a float to an integer, which is then in its low bits.
#define TO_INTEGER 0x1.8p23f
// 2^f for |f| <= 1/2, from the highest power down. Before rounding, it is within 1e-7.
#define POWER_SERIES \
  {0x1.5bba14p-10f, 0x1.3cea8ep-7f, 0x1.c6b754p-5f, 0x1.ebf9bcp-3f, 0x1.62e42ap-1f, 1}
enum { POWER_TERMS = 6 };

typedef struct {
  int radius;
  float colour, space;
} falloff;

// OpenCV's window is a disc, of at least five pixels.
static inline falloff falloff_of(int64_t ksize, double sigma_color, double sigma_space) {
  const int radius = ksize ? ksize / 2 : lrint(1.5 * sigma_space);
  const falloff f = {radius ? radius : 1, (float)(-0.5 * M_LOG2E / (sigma_color * sigma_color)),
                     (float)(-0.5 * M_LOG2E / (sigma_space * sigma_space))};
  return f;
}

// The centre starts each sum, and is no neighbour.
OW_ANYWHERE bool is_neighbour(int squared_distance, int radius) {
  return squared_distance && squared_distance <= radius * radius;
}

#endif
