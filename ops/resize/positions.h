// Where output pixels lie in the input, for both devices.
#ifndef OPS_RESIZE_POSITIONS_H_
#define OPS_RESIZE_POSITIONS_H_

#include "opwright/image/resample/filters.h"

// All of the result is wanted.
OW_ANYWHERE ow_resize resize_of(int interpolation, int order, int height, int width, ow_ints size,
                                bool alpha) {
  const int new_height = size.items[0], new_width = size.items[1];
  const ow_resize r = {interpolation,
                       order == ORDER_HORIZONTAL_FIRST,
                       {height, new_height, 0, new_height},
                       {width, new_width, 0, new_width},
                       alpha};
  return r;
}

// OpenCV inverts the inverse ratio, which is not always length / new_length.
OW_ANYWHERE double linear_step(int length, int new_length) {
  return 1 / ((double)new_length / length);
}

// Where bilinear interpolation without antialiasing samples output pixel `i`: from -1/2 to
// length - 1/2. For float32 pixels, OpenCV rounds the position to float32.
OW_ANYWHERE double linear_position(double step, int i, bool floating) {
  const double position = step * (i + 0.5) - 0.5;
  return floating ? (float)position : position;
}

#endif
