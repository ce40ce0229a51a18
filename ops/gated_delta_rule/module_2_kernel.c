#include "chunk.h"

// A NULL row is all padding.
OW_KERNEL void widen_row(float *to, int64_t width, const ow_t *from, int64_t length, float factor) {
  const int64_t filled = from ? length : 0;
  OW_FOR(i, ow_row_of(filled), ow_store(to + i.offset, ow_vector_at(0), ow_load(from, i) * factor));
  for (int64_t e = filled; e < width; e++) to[e] = 0;
}

OW_KERNEL void module_2(sizes size, const ow_t *q, const ow_t *k, const ow_t *v, const float *beta,
                        float *queries, float *keys, float *values, float *rates) {
  const float scale = 1 / sqrt(size.K);
  for (int64_t head = 0, row = 0; head < size.B * size.H; head++) {
    int64_t at = head / size.H * size.S * size.H + head % size.H;
    for (int64_t t = 0; t < size.N * BT; t++, row++, at += size.H) {
      const bool exists = t < size.S;
      widen_row(queries + row * size.KP, size.KP, exists ? q + at * size.K : NULL, size.K, scale);
      widen_row(keys + row * size.KP, size.KP, exists ? k + at * size.K : NULL, size.K, 1);
      widen_row(values + row * size.VP, size.VP, exists ? v + at * size.V : NULL, size.V, 1);
      rates[row] = exists ? beta[at] : 0;
    }
  }
}
