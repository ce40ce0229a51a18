// Between a kernel and the driver of image operators that have further images, tables, a statistic
// or a written argument. A kernel sees images as in image.h.
#ifndef OPWRIGHT_KINDS_IMAGE_SET_H_
#define OPWRIGHT_KINDS_IMAGE_SET_H_

#include "opwright/kinds/image.h"

// `images` has each of the call's tensors. Of a table it has only the data, which is contiguous.
typedef void ow_band_function(const ow_call *call, ow_band band, const ow_image *images,
                              void *statistic);

typedef struct {
  const void *(*prepare)(const ow_call *call, const ow_image *images);
  ow_band_function *band;
  bool whole_pixels, is_light;
  // `measure` adds a band of the first input to a statistic, which starts as zeros.
  ow_band_function *measure;
  void (*merge)(void *total, const void *later);
  int64_t statistic_bytes;
} ow_image_set_kernel;

#endif
