#include "opwright/kernel.h"

typedef struct {
  int peak;
} statistic;

OW_KERNEL void measure(ow_band band, ow_image x, statistic *part) {
  for (int64_t y = band.begin; y < band.end; y++) {
    const ow_t *row = ow_image_row(x, y);
    for (int64_t k = 0; k < x.width * x.channels; k++) part->peak = ow_max_i64(part->peak, row[k]);
  }
}

OW_KERNEL void merge(statistic *total, const statistic *later) {
  total->peak = ow_max_i64(total->peak, later->peak);
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, ow_image out) {
  for (int64_t y = band.begin; y < band.end; y++) {
    const ow_t *row = ow_image_row(x, y);
    float *to = ow_image_row(out, y);
    for (int64_t k = 0; k < x.width * x.channels; k++) to[k] = row[k] - total->peak;
  }
}
