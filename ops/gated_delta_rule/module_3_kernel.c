#include "chunk.h"

// The first half of the rows sees only the first half of the keys.
static void lower_products(float *to, const float *rows, const float *keys_transposed,
                           int64_t depth) {
  enum { HALF = BT / 2 };
  multiply(&(product){HALF, HALF, depth, rows, depth, 1, keys_transposed, BT, to, BT});
  multiply(&(product){HALF, BT, depth, rows + HALF * depth, depth, 1, keys_transposed, BT,
                      to + HALF * BT, BT});
}

OW_KERNEL void module_3(sizes size, const float *queries, const float *keys, const float *rates,
                        const float *between, float *overlaps, float *scores) {
  float *keys_transposed = ow_scratch(float, size.KP *BT);
  for (int64_t chunk = 0; chunk < size.B * size.H * size.N; chunk++) {
    const float *own = keys + chunk * BT * size.KP;
    ow_copy_2d(keys_transposed, (int64_t[]){1, BT}, own, (int64_t[]){size.KP, 1}, BT, size.KP,
               sizeof *own);
    lower_products(overlaps, own, keys_transposed, size.KP);
    lower_products(scores, queries + chunk * BT * size.KP, keys_transposed, size.KP);
    for (int i = 0; i < BT; i++, rates++, between += BT, overlaps += BT, scores += BT) {
      EACH_VECTOR(j, BT) {
        const ow_mask column = ow_lane_numbers() + (int)j.offset;
        ow_vec overlap = {}, score = {};
        if (j.offset <= i) {
          const ow_vec decay = decay_of(ow_load(between, j));
          overlap = ow_select(column < i, ow_load(overlaps, j) * decay * *rates, overlap);
          score = ow_select(column <= i, ow_load(scores, j) * decay, score);
        }
        ow_store(overlaps, j, overlap), ow_store(scores, j, score);
      }
    }
  }
}
