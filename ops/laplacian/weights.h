// OpenCV's two Laplacians of 3 x 3 weights. Both devices get them from the host.
#ifndef OPS_LAPLACIAN_WEIGHTS_H_
#define OPS_LAPLACIAN_WEIGHTS_H_

#include "ops/filter2d/window.h"

static inline window laplacian_window(double delta, int border) {
  const int64_t size[] = {3, 3}, anchor[] = {1, 1};
  return window_of(size, anchor, delta, border);
}

// Size 1 takes the four nearest pixels. Size 3 is the sum of Sobel's second derivatives, in which
// only the corners remain.
static inline void laplacian_weights(double weights[9], int64_t ksize, double scale) {
  const double nearest[] = {0, 1, 0, 1, -4, 1, 0, 1, 0}, corners[] = {2, 0, 2, 0, -8, 0, 2, 0, 2};
  for (int k = 0; k < 9; k++) weights[k] = scale * (ksize == 1 ? nearest : corners)[k];
}

#endif
