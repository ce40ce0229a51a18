// One channel of a resized row, as (x / max_value - mean) / std.
#ifndef OPS_PREPROCESS_NORMALISE_H_
#define OPS_PREPROCESS_NORMALISE_H_

#include "opwright/image/arithmetic.h"
#include "scale.h"

// A segment of floats is made of four pixels, which lie in as many segments as an element has
// bytes, at most. Loads pass the last pixel of a vector by less than OVERREAD.
enum { PIXELS = OW_PX_BYTES / sizeof(float), PIECES = sizeof(ow_t), OVERREAD = OW_SEGMENT_BYTES };

typedef struct {
  int size;               // of a pixel
  ow_px lookups[PIECES];  // each widens the elements that its piece has to 32 bits
} channel_reader;

OW_KERNEL channel_reader reader_of(int channel, int channels) {
  channel_reader reader = {channels * sizeof(ow_t)};
  memset(reader.lookups, OW_PX_ZERO, sizeof reader.lookups);
  for (int pixel = 0; pixel < PIXELS; pixel++) {
    for (int byte = 0; byte < (int)sizeof(ow_t); byte++) {
      const int at = pixel % 4 * reader.size + channel * sizeof(ow_t) + byte;
      reader.lookups[at / OW_SEGMENT_BYTES][4 * pixel + byte] = at % OW_SEGMENT_BYTES;
    }
  }
  return reader;
}

OW_KERNEL ow_px_f32 read_channel(char *pixels, const channel_reader *reader) {
  char *const quads[] = {pixels, pixels + 4 * reader->size};
  ow_px bits = ow_px_lookup(ow_px_load_rows(quads, 1, 0), reader->lookups[0]);
  for (int k = 1; k < PIECES && k * OW_SEGMENT_BYTES < 4 * reader->size; k++) {
    bits |= ow_px_lookup(ow_px_load_rows(quads, 1, k * OW_SEGMENT_BYTES), reader->lookups[k]);
  }
  return OW_FLOATING ? (ow_px_f32)bits : __builtin_convertvector((ow_px_i32)bits, ow_px_f32);
}

// `step` is the distance between results.
OW_KERNEL void normalise_channel(float *to, int step, char *row, const channel_reader *shared,
                                 int64_t width, float max_value, float mean, float std) {
  const channel_reader reader = *shared;
  for (int64_t i = 0; i < width; i += PIXELS) {
    const ow_px_f32 x = read_channel(row + i * reader.size, &reader);
    const ow_px_f32 v = (SCALED(x, sizeof(ow_t) == 1, max_value) - mean) / std;
    if (__builtin_expect(step == 1 && i + PIXELS <= width, true)) {
      ow_px_store(to + i, (ow_px)v);
    } else {
      for (int k = 0; k < ow_min_i64(PIXELS, width - i); k++) to[(i + k) * step] = v[k];
    }
  }
}

#endif
