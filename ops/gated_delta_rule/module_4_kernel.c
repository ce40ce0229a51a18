#include "chunk.h"

OW_KERNEL void module_4(sizes size, const float *overlaps, const float *rates, float *solver) {
  enum { VECTORS = BT / OW_LANES };
  for (int64_t chunk = 0; chunk < size.B * size.H * size.N; chunk++, rates += BT) {
    ow_vec inverse[BT][VECTORS];
    for (int i = 0; i < BT; i++, overlaps += BT, solver += BT) {
      ow_vec row[VECTORS];
      OW_UNROLL
      for (int v = 0; v < VECTORS; v++) {
        row[v] = ow_select(ow_lane_numbers() + v * OW_LANES == i, ow_splat(1), ow_splat(0));
      }
      for (int j = 0; j < i; j++) {
        OW_UNROLL
        for (int v = 0; v < VECTORS; v++)
          row[v] = ow_fma(ow_splat(-overlaps[j]), inverse[j][v], row[v]);
      }
      OW_UNROLL
      for (int v = 0; v < VECTORS; v++) {
        inverse[i][v] = flush_to_zero(row[v]);
        ow_store(solver, ow_vector_at(v), inverse[i][v] * ow_load(rates, ow_vector_at(v)));
      }
    }
  }
}
