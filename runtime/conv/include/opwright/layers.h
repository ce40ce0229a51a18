// Float32 layers whose weights are packed once, for generated code. Call them inside ow_protect.
//
// Packed weights suit the ISA that was in use when they were packed. Their size is the same on all,
// and their memory is aligned to 64 bytes.
#ifndef OPWRIGHT_LAYERS_H_
#define OPWRIGHT_LAYERS_H_

#include "opwright/gemm.h"

// Called once for each finished block of a result, by the thread that has it in its cache. It may
// overwrite that block. `column` is a multiple of 16.
typedef struct {
  void (*run)(void *context, int64_t row, int64_t row_end, int64_t column, int64_t column_end);
  void *context;
} ow_epilogue;

// y = x w + bias, where x is m x k and w is k x n. The rows of x are consecutive floats, `x_row`
// apart, and y is contiguous. `bias` and `epilogue.run` may be NULL.
typedef struct {
  int64_t m, n, k;
  const float *x;
  int64_t x_row;
  const float *packed, *bias;
  float *y;
  ow_epilogue epilogue;
} ow_linear_layer;

OW_API int64_t ow_linear_packed_floats(int64_t n, int64_t k);
OW_API void ow_linear_pack(float *packed, ow_matrix w, int64_t n, int64_t k);
OW_API void ow_linear(const ow_linear_layer *layer);

// All that the packing of a convolution's filters may depend on. Pairs are {height, width}.
typedef struct {
  int64_t channels, filters, groups;
  int64_t kernel[2], stride[2], padding[2], dilation[2];
  int64_t usual_size[2];    // of x. It picks the algorithm, and any other size works too.
  int64_t usual_batch;      // Likewise. 0 counts as 1.
  int64_t more_padding[2];  // how much more there is after x than before it
} ow_conv_shape;

// x is [batch, height, width, channels] and y is [batch, its height, its width, filters], both
// contiguous. To the epilogue, y has a row for each pixel and a column for each filter.
typedef struct {
  ow_conv_shape shape;
  int64_t batch, height, width;
  const float *x, *packed, *bias;
  float *y;
  ow_epilogue epilogue;
} ow_conv_layer;

OW_API int64_t ow_conv_packed_floats(const ow_conv_shape *shape);
// `w` is [filters, channels / groups, height, width], with these strides.
OW_API void ow_conv_pack(float *packed, const float *w, const int64_t strides[4],
                         const ow_conv_shape *shape);
// The filters may have been packed for another padding, usual size or usual batch. The algorithm is
// then the one chosen for those, or the direct sum, and ow_conv_scratch_bytes does not hold.
OW_API void ow_conv(const ow_conv_layer *layer);

// The most scratch memory that one thread takes, on any ISA and with any number of threads. It
// never falls as m, the batch, the height or the width grows. No pointer is read. Packing takes
// none.
OW_API int64_t ow_linear_scratch_bytes(int64_t m, int64_t n, int64_t k);
OW_API int64_t ow_conv_scratch_bytes(const ow_conv_layer *layer);

#endif
