// The lowest or highest of several lines of keys, element by element. All else is made of this.
#ifndef OPS_MORPHOLOGY_EXTREMES_H_
#define OPS_MORPHOLOGY_EXTREMES_H_

#include "opwright/image/order.h"
#include "opwright/image/stencil.h"

enum { MOST_LINES = 7, VECTORS = 2, BLOCK = VECTORS * OW_LANES };

OW_KERNEL void extreme_at(void *to, void *const *lines, int count, ow_index i, int vectors,
                          bool highest, bool as_pixels) {
  ow_keys best[VECTORS];
  OW_UNROLLED(v, vectors) best[v] = ow_load_keys((ow_key *)lines[0] + v * OW_LANES, i);
#pragma GCC unroll 6
  for (int k = 1; k < count; k++) {
    OW_UNROLLED(v, vectors) {
      const ow_keys next = ow_load_keys((ow_key *)lines[k] + v * OW_LANES, i);
      best[v] = highest ? ow_higher(best[v], next) : ow_lower(best[v], next);
    }
  }
  OW_UNROLLED(v, vectors) {
    ow_store_keys((ow_key *)to + v * OW_LANES, i,
                  as_pixels ? (ow_keys)ow_pixels_of(best[v]) : best[v]);
  }
}

OW_KERNEL void extreme_in_blocks(void *to, void *const *lines, int count, int64_t length,
                                 bool highest, bool as_pixels, const ow_t *upcoming) {
  void *own[MOST_LINES] = {lines[0]};  // which no store can change
#pragma GCC unroll 6
  for (int k = 1; k < count; k++) own[k] = lines[k];
  for (int64_t at = 0; at < length - BLOCK; at += BLOCK) {
    extreme_at(to, own, count, (ow_index){at, OW_LANES}, VECTORS, highest, as_pixels);
    ow_row_prefetch(upcoming, at * sizeof(ow_t));
  }
  extreme_at(to, own, count, (ow_index){length - BLOCK, OW_LANES}, VECTORS, highest, as_pixels);
}

// `to` may be one of `lines`. The others may then lie ahead of it, if `length` is whole blocks.
// Meanwhile the row `upcoming` is fetched.
static void extreme(void *to, void *const *lines, int count, int64_t length, bool highest,
                    bool as_pixels, const ow_t *upcoming) {
  as_pixels &= OW_FLOATING;
  if (length < BLOCK) {
    OW_COVER(i, length) extreme_at(to, lines, count, i, 1, highest, as_pixels);
  } else if (highest) {
    OW_UNROLL_FOR(n, count, 1, MOST_LINES,
                  extreme_in_blocks(to, lines, n, length, true, as_pixels, upcoming));
  } else {
    OW_UNROLL_FOR(n, count, 1, MOST_LINES,
                  extreme_in_blocks(to, lines, n, length, false, as_pixels, upcoming));
  }
}

#endif
