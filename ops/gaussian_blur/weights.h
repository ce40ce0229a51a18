// The weights along one axis, as OpenCV chooses them. Both devices get them from the host.
#ifndef OPS_GAUSSIAN_BLUR_WEIGHTS_H_
#define OPS_GAUSSIAN_BLUR_WEIGHTS_H_

#include <math.h>
#include <stdlib.h>

#include "opwright/api.h"

enum { MOST_RADIUS = 127, DOWN = 0, ACROSS = 1 };

typedef struct {
  int radius;
  double at[MOST_RADIUS + 1];  // by distance from the centre
} bell;

static void sample_bell(bell *b, double sigma) {
  // Without a sigma, the small sizes have fixed weights, in 256ths.
  static const int fixed[][5] = {
      {256}, {128, 64}, {96, 64, 16}, {72, 56, 28, 8}, {60, 51, 30, 13, 4}};
  if (sigma <= 0 && b->radius < 5) {
    for (int j = 0; j <= b->radius; j++) b->at[j] = fixed[b->radius][j] / 256.0;
    return;
  }
  if (sigma <= 0) sigma = fma(2 * b->radius + 1, 0.15, 0.35);
  double side = 0;
  for (int j = b->radius; j > 0; j--) side += b->at[j] = exp(j * j * (-0.5 / (sigma * sigma)));
  b->at[0] = 1 / (2 * side + 1);
  for (int j = 1; j <= b->radius; j++) b->at[j] *= b->at[0];
}

// Makes the weights integers whose sum is `one`. From the outside in, each takes on the rounding
// error of the one before. The centre gets the rest, which is even.
static void round_bell(bell *b, double one) {
  double error = 0;
  b->at[0] = one;
  for (int j = b->radius; j > 0; j--) {
    const double wanted = b->at[j] * one + error;
    b->at[j] = rint(wanted);
    error = wanted - b->at[j];
    b->at[0] -= 2 * b->at[j];
  }
  while (b->at[b->radius] == 0) b->radius--;
}

// For pixels of `bytes` bytes, on a side of `length`. Integers get as many bits of fraction as
// they have bits.
static void weigh_axis(bell *b, int axis, int64_t length, ow_ints ksize, ow_floats sigmas,
                       int bytes) {
  const double sigma = sigmas.items[sigmas.items[axis] > 0 ? axis : ACROSS];
  const int size = ksize.items[axis] ? ksize.items[axis] : lrint(sigma * (bytes == 1 ? 6 : 8) + 1);
  b->radius = length == 1 ? 0 : size / 2;
  sample_bell(b, sigma);
  if (bytes < 4) round_bell(b, 1 << 8 * bytes);
}

#endif
