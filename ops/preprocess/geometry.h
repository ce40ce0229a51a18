// The resize that a call asks for, and the part of it that the crop keeps. For both devices.
#ifndef OPS_PREPROCESS_GEOMETRY_H_
#define OPS_PREPROCESS_GEOMETRY_H_

#include "opwright/image/resample/filters.h"

OW_ANYWHERE ow_side centred(int length, int new_length, int kept, int rounding) {
  const int spare = new_length - kept, goes_up = rounding == CROP_ROUNDING_ROUND && spare % 4 == 3;
  const ow_side side = {length, new_length, spare / 2 + goes_up, kept};
  return side;
}

OW_ANYWHERE ow_resize cropped_resize(int64_t height, int64_t width, ow_ints resize, ow_ints crop,
                                     int interpolation, int order, bool alpha, int rounding) {
  const int64_t *size = resize.items, shorter = height < width ? height : width;
  const int new_height = resize.count == 2 ? size[0] : size[0] * height / shorter;
  const int new_width = resize.count == 2 ? size[1] : size[0] * width / shorter;
  const ow_resize r = {interpolation, order == ORDER_HORIZONTAL_FIRST,
                       centred(height, new_height, crop.items[0], rounding),
                       centred(width, new_width, crop.items[1], rounding), alpha};
  return r;
}

#endif
