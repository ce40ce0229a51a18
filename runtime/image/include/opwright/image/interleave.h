// Between interleaved pixels in memory and one vector for each channel.
#ifndef OPWRIGHT_IMAGE_INTERLEAVE_H_
#define OPWRIGHT_IMAGE_INTERLEAVE_H_

#include "opwright/image/arithmetic.h"
#include "opwright/image/streaming.h"

// A run of OW_PX_BYTES / size pixels, in order, where `size` is an element's bytes: 1, 2 or 4.
typedef struct {
  ow_px of[4];
} ow_channels;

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
