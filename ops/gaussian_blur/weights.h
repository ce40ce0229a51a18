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
} kernel_1d;

static void sample_gaussian(kernel_1d *g, double sigma) {
  // Without a sigma, the small sizes have fixed weights, in 256ths.
  static const int fixed[][5] = {
      {256}, {128, 64}, {96, 64, 16}, {72, 56, 28, 8}, {60, 51, 30, 13, 4}};
  if (sigma <= 0 && g->radius < 5) {
    for (int j = 0; j <= g->radius; j++) g->at[j] = fixed[g->radius][j] / 256.0;
    return;
  }
  if (sigma <= 0) sigma = fma(2 * g->radius + 1, 0.15, 0.35);
  double side = 0;
  for (int j = g->radius; j > 0; j--) side += g->at[j] = exp(j * j * (-0.5 / (sigma * sigma)));
  g->at[0] = 1 / (2 * side + 1);
  for (int j = 1; j <= g->radius; j++) g->at[j] *= g->at[0];
}

// Makes the weights integers whose sum is `one`. From the outside in, each takes on the rounding
// error of the one before. The centre gets the rest, which is even.
static void to_fixed_point(kernel_1d *g, double one) {
  double error = 0;
  g->at[0] = one;
  for (int j = g->radius; j > 0; j--) {
    const double wanted = g->at[j] * one + error;
    g->at[j] = rint(wanted);
    error = wanted - g->at[j];
    g->at[0] -= 2 * g->at[j];
  }
  while (g->at[g->radius] == 0) g->radius--;
}

// For pixels of `bytes` bytes, on a side of `length`. Integers get as many bits of fraction as
// they have bits.
static void gaussian_kernel(kernel_1d *g, int axis, int64_t length, ow_ints ksize, ow_floats sigmas,
                            int bytes) {
  const double sigma = sigmas.items[sigmas.items[axis] > 0 ? axis : ACROSS];
  const int size = ksize.items[axis] ? ksize.items[axis] : lrint(sigma * (bytes == 1 ? 6 : 8) + 1);
  g->radius = length == 1 ? 0 : size / 2;
  sample_gaussian(g, sigma);
  if (bytes < 4) to_fixed_point(g, 1 << 8 * bytes);
}

#endif
