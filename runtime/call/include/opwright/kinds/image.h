// Between the image driver and a kernel. The driver deals with layouts, strides, batches and
// lists: a kernel sees one interleaved image, and each plane of a planar one as an image of one
// channel. With `whole_pixels` in its contract, it sees all the planes at once instead.
#ifndef OPWRIGHT_KINDS_IMAGE_H_
#define OPWRIGHT_KINDS_IMAGE_H_

#include "opwright/image/view.h"
#include "opwright/op.h"

// From an operator's `bool? alpha`: whether the last channel is alpha.
static inline bool ow_has_alpha(const ow_value *alpha) { return alpha && alpha->integer; }

typedef struct {
  // Runs once for all images of a batch, and once for each of a list. It sees their sizes, not
  // their pixels.
  const void *(*prepare)(const ow_call *call, ow_image x, ow_image out);
  void (*band)(const ow_call *call, ow_band band, ow_image x, ow_image out);
  bool whole_pixels;
  bool is_light;  // about as fast as a copy. Its kernel file says so with `#define OW_IS_LIGHT`.
} ow_image_kernel;

// A light kernel writes so many bytes in about the time that another thread takes to join in.
enum { OW_LIGHT_BYTES = 512 * 1024 };

#endif
