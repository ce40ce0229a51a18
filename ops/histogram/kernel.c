// Each band is counted in 32 bits, and the bands are added in 64.
#include "ops/histogram/counting.h"

typedef struct {
  int64_t counts[4][LEVELS];
} statistic;

OW_KERNEL void measure(ow_band band, ow_image x, statistic *part) {
  uint32_t counts[4][LEVELS];
  const ow_image rows = rows_of(band, x);
  count_levels(rows, counts);
  for (int c = 0; c < x.channels; c++) {
    int64_t *own = part->counts[x.first_channel + c], missing = rows.height * rows.width;
    for (int v = 0; v < LEVELS; v++) missing -= own[v] = counts[c][v];
    if (missing) own[((const ow_t *)rows.data)[c]] = missing;  // 2^32 equal pixels wrap around
  }
}

OW_KERNEL void merge(statistic *total, const statistic *later) {
  for (int c = 0; c < 4; c++) {
    for (int v = 0; v < LEVELS; v++) total->counts[c][v] += later->counts[c][v];
  }
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, int64_t *out) {
  memcpy(out + LEVELS * x.first_channel, total->counts[x.first_channel],
         x.channels * sizeof total->counts[0]);
}
