#include "bounds.h"
#include "opwright/kernel.h"

OW_KERNEL void module_1(sizes size, const float *g, double *since_start, double *between) {
  for (int64_t head = 0; head < size.B * size.H; head++) {
    const float *own = g + head / size.H * size.S * size.H + head % size.H;
    for (int64_t first = 0; first < size.S; first += BT, since_start += BT) {
      double sum = 0;
      for (int i = 0; i < BT; i++, between += BT) {
        const double log = first + i < size.S ? own[(first + i) * size.H] : 0;
        since_start[i] = sum += log < LOWEST_LOG_DECAY ? LOWEST_LOG_DECAY : log;
        for (int j = 0; j < i; j++) between[j] = sum - since_start[j];
      }
    }
  }
}
