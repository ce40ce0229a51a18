// A call's tensors over one index space, as a kernel argument.
#ifndef OPWRIGHT_CUDA_OPERANDS_CUH_
#define OPWRIGHT_CUDA_OPERANDS_CUH_

#include "opwright/cuda/threads.cuh"
#include "opwright/op.h"

namespace ow {

template <int Count>
struct Operands {
  void *data[Count];    // null for a tensor that was left out
  int64_t step[Count];  // along a row
  int64_t rows, length;
  int ndim;  // of the space that numbers the rows; at least 1
  int64_t shape[OW_MAX_DIMS], stride[Count][OW_MAX_DIMS];

  // The first `dims` dimensions of `space` number the rows. The caller sets `step` and `length`.
  Operands(const ow_call *call, const ow_space &space, int dims) : rows(1), ndim(dims) {
    for (int t = 0; t < Count; t++)
      data[t] = call->tensors[t].ndim < 0 ? nullptr : call->tensors[t].data;
    for (int d = 0; d < ndim; d++) {
      rows *= shape[d] = space.shape[d];
      for (int t = 0; t < Count; t++) stride[t][d] = space.stride[t][d];
    }
  }

  // Whether every row of tensor `t` is consecutive and starts on a 16-byte boundary.
  template <class T>
  bool has_packs(int t) const {
    bool aligned = step[t] == 1 && is_aligned<pack_size<T>>(static_cast<const T *>(data[t]));
    for (int d = 0; d < ndim; d++) aligned &= stride[t][d] % pack_size<T> == 0;
    return aligned;
  }

  OW_DEVICE void locate(int64_t row, int64_t (&offset)[Count]) const {
#pragma unroll
    for (int t = 0; t < Count; t++) offset[t] = 0;
#pragma unroll 1
    for (int d = ndim - 1; d >= 0; d--) {
      const int64_t at = d ? take_digit(row, shape[d]) : row;
#pragma unroll
      for (int t = 0; t < Count; t++) offset[t] += at * stride[t][d];
    }
  }
};

}  // namespace ow

#endif
