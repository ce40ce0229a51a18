// Between interleaved pixels in memory and one vector for each channel.
#ifndef OPWRIGHT_IMAGE_INTERLEAVE_H_
#define OPWRIGHT_IMAGE_INTERLEAVE_H_

#include "opwright/image/streaming.h"

// A run of OW_PX_BYTES / size pixels, in order, where `size` is an element's bytes: 1, 2 or 4.
typedef struct {
  ow_px of[4];
} ow_channels;

// 0, 1, 2 and so on. The compiler works out any arithmetic on it.
OW_INLINE ow_px ow_px_byte_numbers(void) {
#if OW_PX_BYTES == 32
  return (ow_px){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
#else
  return (ow_px){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#endif
}

// Each file defines these, for 3 or 4 channels and any alignment. `size` must be a constant.
//
//   ow_deinterleave(p, channels, size)      a fourth channel that is absent is zero
//   ow_interleave(p, run, channels, size, streams)     it may store as ow_px_put does
#if OW_PX_BYTES == 32
#include "opwright/image/interleave/avx2.h"
#elif defined(OW_TARGET_NEON)
#include "opwright/image/interleave/neon.h"
#else
#include "opwright/image/interleave/portable.h"
#endif

#endif
