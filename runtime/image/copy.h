// Copies between the layouts of images.
#ifndef OPWRIGHT_RUNTIME_IMAGE_COPY_H_
#define OPWRIGHT_RUNTIME_IMAGE_COPY_H_

#include "opwright/tensor.h"

// ow_copy for [N, H, W, C], with vector code for the ways that images commonly lie.
void ow_copy_image(const ow_tensor *to, const ow_tensor *from);

// Whether each row of such a tensor is consecutive in each channel, or as a whole.
static inline bool ow_is_planar(const ow_tensor *t) {
  return t->shape[2] == 1 || t->stride[2] == 1;
}
static inline bool ow_is_interleaved(const ow_tensor *t) {
  return (t->shape[3] == 1 || t->stride[3] == 1) &&
         (t->shape[2] == 1 || t->stride[2] == t->shape[3]);
}

#endif
