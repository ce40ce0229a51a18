#include "chunk.h"

OW_KERNEL void module_6(sizes size, const float *scores, const float *updates,
                        const float *recalled, ow_t *output) {
  const int64_t pitch = size.VP;
  float *own = ow_scratch(float, BT *pitch);
  for (int64_t head = 0; head < size.B * size.H; head++) {
    const int64_t start = head / size.H * size.S * size.H + head % size.H;
    for (int64_t first = 0; first < size.S; first += BT) {
      multiply(
          &(product){BT, pitch, BT, scores, BT, 1, updates, pitch, own, pitch, .is_lower = true});
      for (int64_t t = 0; t < ow_min_i64(BT, size.S - first); t++) {
        ow_t *row = output + (start + (first + t) * size.H) * size.V;
        OW_FOR(i, ow_row_of(size.V),
               ow_store(row, i, ow_load(recalled + t * pitch, i) + ow_load(own + t * pitch, i)));
      }
      scores += BT * BT, updates += BT * pitch, recalled += BT * pitch;
    }
  }
}
