// The lowest or highest of several lines of keys, element by element. All else is made of this.
#ifndef OPS_MORPHOLOGY_EXTREMES_H_
#define OPS_MORPHOLOGY_EXTREMES_H_

#include "opwright/image/order.h"
#include "opwright/image/stencil.h"

enum { VECTORS = 4, BLOCK = VECTORS * OW_LANES };

OW_KERNEL void pick_at(void *to, void *const *lines, int count, ow_index i, int vectors,
                       bool highest, bool as_pixels) {
  ow_keys best[VECTORS];
#pragma GCC unroll 4
  for (int v = 0; v < vectors; v++) best[v] = ow_load_keys((ow_key *)lines[0] + v * OW_LANES, i);
  for (int k = 1; k < count; k++) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++) {
      const ow_keys next = ow_load_keys((ow_key *)lines[k] + v * OW_LANES, i);
      best[v] = highest ? ow_higher(best[v], next) : ow_lower(best[v], next);
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < vectors; v++)
    ow_store_keys((ow_key *)to + v * OW_LANES, i,
                  as_pixels ? (ow_keys)ow_pixels_of(best[v]) : best[v]);
}

OW_KERNEL void pick_all(void *to, void *const *lines, int count, int64_t length, bool highest,
                        bool as_pixels) {
  if (length < BLOCK) {
    OW_COVER(i, length) pick_at(to, lines, count, i, 1, highest, as_pixels);
    return;
  }
  for (int64_t at = 0; at < length; at += BLOCK) {
    const ow_index i = {ow_min_i64(at, length - BLOCK), OW_LANES};
    pick_at(to, lines, count, i, VECTORS, highest, as_pixels);
  }
}

// `to` may be one of `lines`. The others may then lie ahead of it, if `length` is whole blocks.
static void pick(void *to, void *const *lines, int count, int64_t length, bool highest,
                 bool as_pixels) {
  if (highest) pick_all(to, lines, count, length, true, OW_FLOATING && as_pixels);
  else pick_all(to, lines, count, length, false, OW_FLOATING && as_pixels);
}

#endif
