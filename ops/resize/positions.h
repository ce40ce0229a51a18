// Where output pixels lie in the input, for both devices.
#ifndef OPS_RESIZE_POSITIONS_H_
#define OPS_RESIZE_POSITIONS_H_

#include "opwright/image/resample/filters.h"

// All of the result is wanted.
// `axis` is 0 for the height. An empty `part` stands for the whole.
OW_ANYWHERE ow_side side_of(int axis, int length, ow_ints size, ow_ints part) {
  const int new_length = size.items[axis], first = part.count ? part.items[axis] : 0;
  const int count = part.count ? part.items[2 + axis] : new_length;
  const ow_side side = {length, new_length, first, count};
  return side;
}

OW_ANYWHERE ow_resize resize_of(int interpolation, int order, int height, int width, ow_ints size,
                                bool alpha, ow_ints part) {
  const ow_resize r = {interpolation, order == ORDER_HORIZONTAL_FIRST,
                       side_of(0, height, size, part), side_of(1, width, size, part), alpha};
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
