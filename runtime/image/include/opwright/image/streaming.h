// Stores that pass the caches by, for calls that are too large for them. A plain store reads its
// line from memory before it overwrites it. ow_band_streams() says when to use them.
#ifndef OPWRIGHT_IMAGE_STREAMING_H_
#define OPWRIGHT_IMAGE_STREAMING_H_

#include "opwright/pixels.h"
#include "opwright/task.h"

OW_INLINE bool ow_can_stream_to(const void *p) { return (uintptr_t)p % 16 == 0; }

// ow_px_store; or, if it `streams`, the same past the caches, at an address that allows it.
OW_INLINE void ow_px_put(void *p, ow_px v, bool streams) {
#if OW_PX_BYTES == 32
  if (streams) {
    _mm_stream_si128(p, _mm256_castsi256_si128((__m256i)v));
    _mm_stream_si128((__m128i *)p + 1, _mm256_extracti128_si256((__m256i)v, 1));
    return;
  }
#endif
  ow_px_store(p, v);
}

// Asks for the `bytes` that a streaming loop will read a while after those at `p`.
OW_INLINE void ow_read_ahead(const void *p, int bytes) {
  enum { DISTANCE = 3072, CACHE_LINE = 64 };
#pragma GCC unroll 4
  for (int at = 0; at < bytes; at += CACHE_LINE)
    __builtin_prefetch((const char *)p + DISTANCE + at);
}

#endif
