// What every route of the CPU kernel works on.
#ifndef OPS_TRANSFORM_CANVAS_H_
#define OPS_TRANSFORM_CANVAS_H_

#include "mapping.h"
#include "opwright/image/gather.h"
#include "opwright/image/window.h"

// A processor does not foresee a slanted line, so the source of a later row is fetched meanwhile.
// One pixel of each vector asks for it, and in each row another one.
enum { ROWS_AHEAD = 16 };

typedef struct {
  ow_image x, out;
  ow_band band;
  mapping map;
  bool alpha;
  ow_t fill[4];
} canvas;

// Writes the first `size` bytes of each 32-bit word, and nothing else.
OW_KERNEL void store_words(char *to, ow_px pixels, int size) {
  const ow_px numbers = ow_px_byte_numbers() % OW_SEGMENT_BYTES;
  const ow_px order = (numbers + numbers / (uint8_t)size * (uint8_t)(4 - size)) % OW_SEGMENT_BYTES;
  // Each segment's pixels are now its first `size` words.
  ow_px_u32 words = (ow_px_u32)ow_px_lookup(pixels, order), joined;
  OW_UNROLLED(k, OW_PIXEL_LANES) joined[k] = k / size * 4 + k % size;
  words = __builtin_shuffle(words, joined);
  const ow_segment low = ow_segment_of((ow_px)words, 0), high = ow_segment_of((ow_px)words, 1);
  const int bytes = size * OW_PIXEL_LANES;
  memcpy(to, &low, ow_min_i64(bytes, sizeof low));
  if (bytes > sizeof low) memcpy(to + sizeof low, &high, bytes - sizeof low);
}

OW_KERNEL void prefetch_result(const canvas *c, const char *to, int bytes) {
  for (int at = 0; at < bytes; at += 64) __builtin_prefetch(to + 4 * c->out.pitch + at, 1);
}

// Calls `function` with the count of channels as a constant, for its last argument.
#define WITH_CHANNELS(channels, function, ...)  \
  ((channels) == 1   ? function(__VA_ARGS__, 1) \
   : (channels) == 2 ? function(__VA_ARGS__, 2) \
   : (channels) == 3 ? function(__VA_ARGS__, 3) \
                     : function(__VA_ARGS__, 4))

#endif
