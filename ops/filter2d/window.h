// A kernel's place over the image, for both devices.
#ifndef OPS_FILTER2D_WINDOW_H_
#define OPS_FILTER2D_WINDOW_H_

#include "opwright/api.h"
#include "opwright/image/border.h"

typedef struct {
  int height, width;
  int above, left;  // of the anchor
  float delta;
  ow_border border;
} window;

// An anchor of -1 is the middle.
static inline window window_of(const int64_t size[2], const int64_t anchor[2], double delta,
                               int border) {
  const window w = {(int)size[0],
                    (int)size[1],
                    (int)(anchor[0] < 0 ? size[0] / 2 : anchor[0]),
                    (int)(anchor[1] < 0 ? size[1] / 2 : anchor[1]),
                    (float)delta,
                    (ow_border)border};
  return w;
}

#endif
