// Mirrors rows whose pixels have 3 bytes, 16 pixels at a time, with AVX-512.
#ifndef OPS_FLIP_TRIPLES_H_
#define OPS_FLIP_TRIPLES_H_

#include "opwright/image/moves.h"

enum { TURNED_BYTES = 48 };

// Bytes cannot cross between segments, so each is given its 4 pixels as 3 words, and turns them.
OW_KERNEL void mirror_piece(char *to, const char *from) {
  ow_vi32 spread, joined;
  ow_vu8 order;
  OW_UNROLLED(k, 16) spread[k] = 9 - k / 4 * 3 + k % 4, joined[k] = k / 3 * 4 + k % 3;
  OW_UNROLLED(k, 64) order[k] = 9 - k % 16 / 3 * 3 + k % 16 % 3;
  const __m512i segments =
      (__m512i)__builtin_shuffle((ow_vi32)ow_load_bytes(from, TURNED_BYTES, 1), spread);
  const ow_vi32 turned = (ow_vi32)_mm512_shuffle_epi8(segments, (__m512i)order);
  ow_store_bytes(to, TURNED_BYTES, 1, (ow_vu8)__builtin_shuffle(turned, joined));
}

// As ow_mirror_rectangle, for rows of at least TURNED_BYTES.
OW_KERNEL void mirror_triples(ow_corner to, ow_corner from, int64_t height, int64_t bytes) {
  const int64_t ahead = from.pitch * (bytes < 2048 ? 4 : 1) + bytes;
  for (int64_t y = 0; y < height; y++) {
    char *row = to.data + y * to.pitch;
    const char *source = from.data + y * from.pitch;
    // Each piece starts at `at` in the source. The last one overlaps the one before it.
    for (int64_t at = bytes - TURNED_BYTES; at > 0; at -= TURNED_BYTES, row += TURNED_BYTES) {
      __builtin_prefetch(source + ahead - at);
      mirror_piece(row, source + at);
    }
    mirror_piece(to.data + y * to.pitch + bytes - TURNED_BYTES, source);
  }
}

#endif
