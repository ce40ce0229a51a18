// One image, and a band of its rows, as a kernel sees them.
#ifndef OPWRIGHT_IMAGE_VIEW_H_
#define OPWRIGHT_IMAGE_VIEW_H_

#include "opwright/tensor.h"

typedef struct {
  void *data;
  int64_t height, width;
  int channels;
  int64_t pitch;      // bytes from one row to the next; may be zero or negative
  int first_channel;  // for a plane, which channel it is; else 0
  // Only with `whole_pixels`, and more than one channel: they lie in planes, this many bytes apart.
  bool planar;
  int64_t plane_pitch;
} ow_image;

// Row `y`: width * channels consecutive elements. If the image is planar, its first channel's.
static inline void *ow_image_row(ow_image image, int64_t y) {
  return (char *)image.data + y * image.pitch;
}

// Row `y` of one channel of a planar image: `width` consecutive elements.
static inline void *ow_plane_row(ow_image image, int channel, int64_t y) {
  return (char *)ow_image_row(image, y) + channel * image.plane_pitch;
}

// A channel's number in a `float[C]` argument. On the CPU, add the image's `first_channel`.
static inline double ow_for_channel(ow_floats values, int channel) {
  return values.items[values.count == 1 ? 0 : channel];
}

// The rows of the result that one call of the kernel computes.
typedef struct {
  int64_t begin, end;
  const void *plan;  // what the kernel's `prepare` returned
} ow_band;

#endif
