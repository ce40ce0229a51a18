// An ow_space, small enough to be a kernel's argument.
#ifndef OPWRIGHT_CUDA_SPACE_CUH_
#define OPWRIGHT_CUDA_SPACE_CUH_

#include "opwright/cuda/threads.cuh"
#include "opwright/sum.h"

namespace ow {

// The strides of the first N tensors.
template <int N>
struct Space {
  int ndim;
  int64_t size, shape[OW_MAX_DIMS], stride[N][OW_MAX_DIMS];

  Space(const ow_space &space) : ndim(space.ndim), size(ow_space_size(&space)) {
    for (int d = 0; d < ndim; d++) {
      shape[d] = space.shape[d];
      for (int t = 0; t < N; t++) stride[t][d] = space.stride[t][d];
    }
  }

  // Tensor `t`'s offset at the `index`th point.
  OW_DEVICE int64_t offset(int t, int64_t index) const {
    int64_t sum = 0;
#pragma unroll 1
    for (int d = ndim - 1; d > 0; d--) sum += take_digit(index, shape[d]) * stride[t][d];
    return sum + index * stride[t][0];
  }
};

}  // namespace ow

#endif
