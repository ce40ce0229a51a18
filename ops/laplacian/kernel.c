// filter2d's correlation, with the weights of weights.h.
#include "opwright/kernel.h"

#include "ops/filter2d/correlate.h"
#include "weights.h"

OW_KERNEL const void *prepare(ow_image x, int64_t ksize, double scale, double delta, int border,
                              ow_image out) {
  double weights[9];
  laplacian_weights(weights, ksize, scale);
  return plan_filter(laplacian_window(delta, border), weights);
}

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t ksize, double scale, double delta,
                      int border, ow_image out) {
  correlate(band.plan, band, x, out);
}
