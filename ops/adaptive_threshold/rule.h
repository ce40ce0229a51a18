// What a pixel becomes, and the Gaussian's weights. Both devices get them from the host.
#ifndef OPS_ADAPTIVE_THRESHOLD_RULE_H_
#define OPS_ADAPTIVE_THRESHOLD_RULE_H_

#include <stdbool.h>

#include "ops/gaussian_blur/weights.h"

// A pixel is bright if it exceeds the rounded mean by more than `margin`.
typedef struct {
  int16_t margin;
  uint8_t bright, dark;
} rule;

// OpenCV rounds the offset up, or down for the inverse. No difference is beyond 255.
static inline rule rule_of(double offset, int64_t max_value, bool invert) {
  const double whole = invert ? floor(offset) : ceil(offset);
  const rule r = {(int16_t)fmax(fmin(-whole, 255), -256), (uint8_t)(invert ? 0 : max_value),
                  (uint8_t)(invert ? max_value : 0)};
  return r;
}

// The weights of one axis, by distance from the centre.
typedef struct {
  int radius;
  float at[MOST_RADIUS + 1];
} gaussian;

static inline void find_gaussian(gaussian *g, int64_t ksize, int64_t length) {
  const int64_t sizes[] = {ksize, ksize};
  const double sigmas[] = {0, 0};
  const ow_ints both_sizes = {sizes, 2};
  const ow_floats both_sigmas = {sigmas, 2};
  kernel_1d exact;
  gaussian_kernel(&exact, DOWN, length, both_sizes, both_sigmas, sizeof(float));
  g->radius = exact.radius;
  for (int j = 0; j <= exact.radius; j++) g->at[j] = exact.at[j];
}

#endif
