// Neighbouring elements count in different tables, so that equal ones do not wait for each other.
#include "opwright/kernel.h"

enum { TABLES = 12 };  // a multiple of every channel count

typedef struct {
  int64_t counts[4][256];
} statistic;

OW_KERNEL void measure(ow_band band, ow_image x, statistic *part) {
  // The padding keeps the tables from lying a multiple of 4 KiB apart.
  uint32_t tables[TABLES][256 + 16] = {0};
  const int64_t length = x.width * x.channels;
  for (int64_t y = band.begin, at; y < band.end; y++) {
    const ow_t *row = ow_image_row(x, y);
    for (at = 0; at + TABLES <= length; at += TABLES)
      OW_UNROLLED(t, TABLES) tables[t][row[at + t]]++;
    for (int t = 0; at + t < length; t++) tables[t][row[at + t]]++;
  }
  for (int t = 0; t < TABLES; t++) {
    int64_t *counts = part->counts[x.first_channel + t % x.channels];
    for (int v = 0; v < 256; v++) counts[v] += tables[t][v];
  }
}

OW_KERNEL void merge(statistic *total, const statistic *later) {
  for (int c = 0; c < 4; c++) {
    for (int v = 0; v < 256; v++) total->counts[c][v] += later->counts[c][v];
  }
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, int64_t *out) {
  memcpy(out + 256 * x.first_channel, total->counts[x.first_channel],
         x.channels * sizeof total->counts[0]);
}
