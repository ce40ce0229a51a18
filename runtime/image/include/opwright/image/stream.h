// Writing past the cache, for a result that would not stay in it. An ordinary store first reads the
// line that it overwrites, which makes a copy move half as many bytes again.
#ifndef OPWRIGHT_IMAGE_STREAM_H_
#define OPWRIGHT_IMAGE_STREAM_H_

#include "opwright/image/moves.h"

enum { OW_LINE_BYTES = 64 };

// Arm's cores detect such writes by themselves.
#if OW_PX_BYTES == 32
OW_INLINE void ow_px_stream(void *aligned, ow_px v) { _mm256_stream_si256(aligned, (__m256i)v); }
OW_INLINE void ow_finish_streaming(void) { _mm_sfence(); }
#else
OW_INLINE void ow_px_stream(void *aligned, ow_px v) { ow_px_store(aligned, v); }
OW_INLINE void ow_finish_streaming(void) {}
#endif

// Whether a result and its source overflow a last-level cache of 32 MiB, in rows that are
// mostly whole lines.
OW_INLINE bool ow_is_streamed(ow_image out) {
  const int64_t bytes = ow_row_bytes(out);
  return OW_PX_BYTES == 32 && bytes >= 16 * OW_LINE_BYTES && bytes * out.height >= 16 << 20;
}

// ow_copy_rectangle, for rows of a line or more. Call ow_finish_streaming before the kernel ends.
static inline void ow_stream_rectangle(ow_corner to, ow_corner from, int64_t height,
                                       int64_t bytes) {
  for (int64_t y = 0; y < height; y++) {
    char *row = to.data + y * to.pitch;
    const char *source = from.data + y * from.pitch;
    const int64_t head = -(uintptr_t)row % OW_LINE_BYTES;
    const int64_t end = bytes - (bytes - head) % OW_LINE_BYTES;
    memcpy(row, source, head);
#pragma GCC unroll 2
    for (int64_t at = head; at < end; at += OW_PX_BYTES)
      ow_px_stream(row + at, ow_px_load(source + at));
    memcpy(row + end, source + end, bytes - end);
  }
}

// Fills a band of `out`, in whichever way suits its size.
OW_INLINE void ow_copy_to_band(ow_image out, ow_band band, ow_corner from) {
  const ow_corner to = ow_corner_at(out, band.begin, 0, 1);
  const int64_t height = band.end - band.begin;
  if (!ow_is_streamed(out)) return ow_copy_rectangle(to, from, height, ow_row_bytes(out));
  ow_stream_rectangle(to, from, height, ow_row_bytes(out));
  ow_finish_streaming();
}

#endif
