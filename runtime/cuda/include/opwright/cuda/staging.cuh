// The copies that a driver makes on the device: of written arguments, and for `contiguous`.
#ifndef OPWRIGHT_CUDA_STAGING_CUH_
#define OPWRIGHT_CUDA_STAGING_CUH_

#include <algorithm>

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/space.cuh"
#include "opwright/kinds/custom.h"

namespace ow {

template <class Bits>
__global__ void copy_kernel(const __grid_constant__ Space<2> space, void *to, const void *from) {
  OW_GRID_STRIDE(k, space.size)
  static_cast<Bits *>(to)[space.offset(0, k)] = static_cast<const Bits *>(from)[space.offset(1, k)];
}

// Between views of one shape and dtype. A view is not copied to itself.
inline void copy(Stream &stream, const ow_tensor &to, const ow_tensor &from) {
  ow_space space;
  space.count = 0, space.ndim = to.ndim;
  std::copy_n(to.shape, to.ndim, space.shape);
  ow_space_add(&space, &to, to.ndim);
  ow_space_add(&space, &from, from.ndim);
  ow_space_simplify(&space, 0, 1);
  if (!ow_numel(&to) || to.data == from.data) return;
  const auto kernel = to.itemsize == 1   ? copy_kernel<uint8_t>
                      : to.itemsize == 2 ? copy_kernel<uint16_t>
                      : to.itemsize == 4 ? copy_kernel<uint32_t>
                                         : copy_kernel<uint64_t>;
  stream.launch(kernel, grid_for(ow_numel(&to)), Space<2>(space), to.data,
                static_cast<const void *>(from.data));
}

// Each written argument's new value starts as its copy.
inline void copy_written(Stream &stream, const ow_call *call) {
  for (int t = call->op->input_count; t < call->op->input_count + call->op->output_count; t++) {
    if (const int from = call->tensor_params[t]->updates)
      copy(stream, call->tensors[t], call->tensors[from - 1]);
  }
}

// Runs `enqueue` on the call as its kernel asks for it.
template <class Enqueue>
void staged(Stream &stream, const ow_call *given, Enqueue enqueue) {
  const int inputs = given->op->input_count, count = inputs + given->op->output_count;
  ow_call call = *given;
  for (int t = 0; t < count; t++) {
    if (!ow_must_be_packed(given, t)) continue;
    call.tensors[t].data = stream.scratch<char>(ow_bytes_of(&call.tensors[t]));
    ow_set_contiguous_strides(&call.tensors[t]);
    if (t < inputs) copy(stream, call.tensors[t], given->tensors[t]);
  }
  copy_written(stream, &call);
  enqueue(&call);
  for (int t = inputs; t < count; t++) copy(stream, given->tensors[t], call.tensors[t]);
}

}  // namespace ow

#endif
