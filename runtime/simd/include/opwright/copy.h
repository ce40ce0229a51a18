// Copies of strided tensors, so that a kernel can work on consecutive elements.
#ifndef OPWRIGHT_COPY_H_
#define OPWRIGHT_COPY_H_

#include "opwright/tensor.h"

// Copies between two host views of one shape and dtype, at any alignment.
OW_API void ow_copy(const ow_tensor *to, const ow_tensor *from);

// Copies `rows` x `columns` elements. Strides count elements: {between rows, between columns}.
OW_API void ow_copy_2d(void *to, const int64_t to_stride[2], const void *from,
                       const int64_t from_stride[2], int64_t rows, int64_t columns, int itemsize);

// An uninitialised contiguous tensor like `t`, in scratch memory.
OW_API ow_tensor ow_scratch_like(const ow_tensor *t);

// `t` itself if it is contiguous, or else a contiguous copy in scratch memory.
OW_API ow_tensor ow_contiguous(const ow_tensor *t);

#endif
