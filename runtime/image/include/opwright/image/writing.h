// Writing a band of the result for kernels that only move pixels: past the caches if the call is
// too large for them.
#ifndef OPWRIGHT_IMAGE_WRITING_H_
#define OPWRIGHT_IMAGE_WRITING_H_

#include "opwright/image/moves.h"
#include "opwright/image/streaming.h"

enum { OW_LINE_BYTES = 64 };

// A strip that is streamed is short, so that reading and writing memory overlap.
enum { OW_STRIP_BYTES = 32 * 1024, OW_STREAMED_STRIP_BYTES = 2048 };

// ow_copy_rectangle, with whole cache lines streamed.
static inline void ow_stream_rectangle(ow_corner to, ow_corner from, int64_t height,
                                       int64_t bytes) {
  if (to.pitch == bytes && from.pitch == bytes) bytes *= height, height = 1;
  if (bytes < OW_LINE_BYTES) return ow_copy_rectangle(to, from, height, bytes);
  for (int64_t y = 0; y < height; y++) {
    char *row = to.data + y * to.pitch;
    const char *source = from.data + y * from.pitch;
    const int64_t head = -(uintptr_t)row % OW_LINE_BYTES;
    const int64_t end = bytes - (bytes - head) % OW_LINE_BYTES;
    memcpy(row, source, head);
#pragma GCC unroll 2
    for (int64_t at = head; at < end; at += OW_PX_BYTES) {
      ow_px_put(row + at, ow_px_load(source + at), true);
    }
    memcpy(row + end, source + end, bytes - end);
  }
}

// Some rows of a band, few enough to stay in the cache while they are written in any order:
//
//   for (ow_strip s = ow_first_strip(out, band); s.height; ow_next_strip(&s)) ...
typedef struct {
  ow_corner to;  // where to write them: the result, or memory from which they are then streamed
  int64_t top, height;
  ow_corner result;
  int64_t end, bytes;
} ow_strip;

OW_INLINE ow_strip ow_first_strip(ow_image out, ow_band band) {
  const int64_t bytes = ow_row_bytes(out);
  const bool streams = OW_PX_BYTES == 32 && ow_band_streams();
  const int64_t most = streams ? OW_STREAMED_STRIP_BYTES : OW_STRIP_BYTES;
  const int64_t height = ow_min_i64(ow_ceil_div(most, bytes), band.end - band.begin);
  const ow_corner result = ow_corner_at(out, band.begin, 0, 1);
  const ow_corner to = streams ? (ow_corner){ow_scratch(char, height *bytes), bytes} : result;
  return (ow_strip){to, band.begin, height, result, band.end, bytes};
}

// The most scratch memory that it takes.
static inline int64_t ow_strip_scratch(ow_image out) { return OW_STREAMED_STRIP_BYTES + out.pitch; }

OW_INLINE void ow_next_strip(ow_strip *s) {
  if (s->to.data == s->result.data) s->to.data += s->height * s->to.pitch;
  else ow_stream_rectangle(s->result, s->to, s->height, s->bytes);
  s->result.data += s->height * s->result.pitch;
  s->top += s->height;
  s->height = ow_min_i64(s->height, s->end - s->top);
}

// Copies a band's rows from `from`. Streaming gains nothing in rows of only a few lines.
OW_INLINE void ow_copy_to_band(ow_image out, ow_band band, ow_corner from) {
  const ow_corner to = ow_corner_at(out, band.begin, 0, 1);
  const int64_t height = band.end - band.begin, bytes = ow_row_bytes(out);
  if (bytes >= 8 * OW_LINE_BYTES && ow_band_streams()) ow_stream_rectangle(to, from, height, bytes);
  else ow_copy_rectangle(to, from, height, bytes);
}

#endif
