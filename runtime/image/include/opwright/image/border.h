// What lies beyond the edge of an image, on both devices. The kinds are OpenCV's.
#ifndef OPWRIGHT_IMAGE_BORDER_H_
#define OPWRIGHT_IMAGE_BORDER_H_

#include "opwright/image/anywhere.h"

typedef enum {
  OW_BORDER_CONSTANT,    // vvv|abcd|vvv
  OW_BORDER_REPLICATE,   // aaa|abcd|ddd
  OW_BORDER_REFLECT,     // cba|abcd|dcb
  OW_BORDER_REFLECT101,  // dcb|abcd|cba
  OW_BORDER_WRAP,        // bcd|abcd|abc
} ow_border;

// The pixel that stands at `at` on a side of `length`, however far outside; -1 for the constant.
OW_ANYWHERE int ow_border_index(int at, int length, ow_border border) {
  if (at >= 0 && at < length) return at;
  if (border == OW_BORDER_CONSTANT) return -1;
  if (border == OW_BORDER_REPLICATE || length == 1) return at < 0 ? 0 : length - 1;
  const int skipped = border == OW_BORDER_REFLECT101;
  const int period = border == OW_BORDER_WRAP ? length : 2 * (length - skipped);
  int phase = at % period;
  if (phase < 0) phase += period;
  return phase < length ? phase : period - 1 + skipped - phase;
}

#endif
