// The driver of reductions whose kernel takes whole rows. A block of whole warps runs it on one
// row.
#ifndef OPWRIGHT_CUDA_WHOLE_ROWS_CUH_
#define OPWRIGHT_CUDA_WHOLE_ROWS_CUH_

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/operands.cuh"
#include "opwright/kinds/reduction.h"

// Runs its body for each i below `count`, spread over the block's threads.
#define OW_ROW_STRIDE(i, count) \
  for (int64_t i = threadIdx.x, ow_end_ = (count); i < ow_end_; i += blockDim.x)

namespace ow {

constexpr int line_threads = 256;

// One row of a tensor.
template <class T>
struct Line {
  T *data;
  int64_t step;

  OW_DEVICE explicit operator bool() const { return data; }  // false if it was left out
  OW_DEVICE T &operator[](int64_t at) const { return data[at * step]; }
};

// Gives generated code each tensor of one row.
template <int Count>
struct Lines {
  const Operands<Count> &operands;
  int64_t number, offset[Count];

  template <class T>
  OW_DEVICE Line<T> of(int t) const {
    return {static_cast<T *>(operands.data[t]) + offset[t], operands.step[t]};
  }
};

template <int Count, class Body>
__global__ void __launch_bounds__(line_threads)
    whole_rows_kernel(const __grid_constant__ Operands<Count> operands, const Body body) {
  Lines<Count> lines = {operands, blockIdx.x, {}};
  for (; lines.number < operands.rows; lines.number += gridDim.x) {
    if (lines.number != blockIdx.x) __syncthreads();  // the last row may still need shared memory
    operands.locate(lines.number, lines.offset);
    body(lines);
  }
}

template <int Count, class Body>
void whole_rows(Stream &stream, const ow_call *call, Body body) {
  ow_sum_plan plan;
  ow_plan_reduction(call, &plan, call->op->seeded);
  Operands<Count> operands(call, plan.kept, plan.kept.ndim);
  operands.length = 1;
  for (int t = 0; t < Count; t++) {
    operands.step[t] = plan.summed.stride[t][0];
    operands.length = ow_max_i64(operands.length, ow_row_length(call, t));
  }
  const unsigned threads =
      ow_min_i64(ow_round_up(ow_ceil_div(operands.length, 8), 32), line_threads);
  stream.launch(whole_rows_kernel<Count, Body>,
                {dim3(unsigned(ow_min_i64(operands.rows, INT32_MAX))), dim3(threads)}, operands,
                body);
}

}  // namespace ow

#endif
