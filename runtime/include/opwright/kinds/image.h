// Between the image driver and a kernel. The driver deals with layouts, strides and batches: a
// kernel sees one interleaved image, and each plane of a planar one as an image of one channel.
#ifndef OPWRIGHT_KINDS_IMAGE_H_
#define OPWRIGHT_KINDS_IMAGE_H_

#include "opwright/op.h"

typedef struct {
  void *data;
  int64_t height, width;
  int channels;
  int64_t pitch;  // bytes from one row to the next; may be zero or negative
} ow_image;

// Row `y`: width * channels consecutive elements.
static inline void *ow_image_row(ow_image image, int64_t y) {
  return (char *)image.data + y * image.pitch;
}

// The rows of the result that one call of the kernel computes.
typedef struct {
  int64_t begin, end;
  const void *plan;  // what the kernel's `prepare` returned
} ow_band;

typedef struct {
  // Runs once for all images of a batch. It sees their sizes, not their pixels.
  const void *(*prepare)(const ow_call *call, ow_image x, ow_image out);
  void (*band)(const ow_call *call, ow_band band, ow_image x, ow_image out);
} ow_image_kernel;

#endif
