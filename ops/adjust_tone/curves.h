// What each mode makes of a level, in the arithmetic of Pillow or OpenCV.
#ifndef OPS_ADJUST_TONE_CURVES_H_
#define OPS_ADJUST_TONE_CURVES_H_

#include "opwright/image/anywhere.h"

// The weights of Pillow's grey, which add up to 2^16.
enum { RED = 19595, GREEN = 38470, BLUE = 7471 };
enum { ALPHA = 3 };  // the channel

OW_ANYWHERE int saturated(int level) { return level < 0 ? 0 : level > 255 ? 255 : level; }

OW_ANYWHERE int rounded_mean(int64_t sum, int64_t count) { return (2 * sum + count) / (2 * count); }

OW_ANYWHERE int with_contrast(int level, int mean, float factor) {
  return saturated((int)(mean + factor * (level - mean)));
}

// `high` is above `low`.
OW_ANYWHERE int stretched(int level, int low, int high) {
  const double scale = 255.0 / (high - low);
  return saturated((int)(level * scale - low * scale));
}

// Pillow takes whole steps, and leaves out the brightest pixels. A step of 0 changes nothing.
OW_ANYWHERE int pillow_step(int pixels, int brightest) { return (pixels - brightest) / 255; }
OW_ANYWHERE int equalized_by_pillow(int darker, int step) {
  return saturated((int)((double)(darker + step / 2) / step));
}

// OpenCV leaves out the darkest pixels, which must not be all.
OW_ANYWHERE int equalized_by_opencv(int no_brighter, int pixels, int darkest) {
  const float level = (no_brighter - darkest) * (255.0f / (pixels - darkest));
  return no_brighter < darkest ? 0 : (int)(level + 0x1p23f) - (1 << 23);  // ties to even
}

#endif
