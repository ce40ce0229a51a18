// The elementwise driver. It runs the operator's kernel.c, in which ow_vec is then one value.
#ifndef OPWRIGHT_CUDA_ELEMENTWISE_CUH_
#define OPWRIGHT_CUDA_ELEMENTWISE_CUH_

#include "opwright/cuda/body.cuh"
#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/operands.cuh"
#include "opwright/cuda/space.cuh"
#include "opwright/kinds/elementwise.h"

namespace ow {

// Where a seed's numbers are: an element's index in the logical order.
template <bool Seeded>
struct Logical {
  static constexpr int64_t step = 0;
  Logical(const ow_space &) {}
  OW_DEVICE int64_t operator()(int64_t, int64_t) const { return 0; }
};

template <>
struct Logical<true> {
  Space<1> rows;
  int64_t step;

  // The space's last tensor is those indices.
  Logical(const ow_space &space) : rows(space), step(space.stride[space.count - 1][--rows.ndim]) {
    for (int d = 0; d < rows.ndim; d++) rows.stride[0][d] = space.stride[space.count - 1][d];
  }
  OW_DEVICE int64_t operator()(int64_t row, int64_t column) const {
    return rows.offset(0, row) + column * step;
  }
};

// Each thread takes N consecutive elements of a row, from column `start` on.
template <class T, int N, int Inputs, int Count, class Body>
__global__ void __launch_bounds__(256)
    elementwise_kernel(const __grid_constant__ Operands<Count> operands, const Body body,
                       const int64_t start,
                       const __grid_constant__ Logical<Body::is_seeded> logical) {
  const int64_t packs = operands.length / N;
  OW_GRID_STRIDE(index, operands.rows * packs) {
    int64_t row = 0, column = index, offset[Count];
    if (operands.rows > 1) column = take_digit(row = index, packs);
    operands.locate(row, offset);
    const int64_t first = logical(row, start + column * N);
    T *address[Count];
    Pack<real<T>, N> values[Count];
#pragma unroll
    for (int t = 0; t < Count; t++) {
      address[t] = static_cast<T *>(operands.data[t]) + offset[t] + column * N * operands.step[t];
      if (t >= Inputs) continue;
      if (N == 1 || operands.step[t]) values[t] = load_aligned<N>(address[t]);
      else values[t] = make_pack<real<T>, N>([&](int) { return widen(*address[t]); });
    }
#pragma unroll
    for (int k = 0; k < N; k++) body(values, k, first + k * logical.step);
#pragma unroll
    for (int t = Inputs; t < Count; t++) store_aligned(address[t], values[t]);
  }
}

template <class T, int Inputs, int Count, class Body>
void elementwise(Stream &stream, const ow_call *call, Body body) {
  constexpr int N = pack_size<T>;
  ow_space space;
  ow_elementwise_space(call, &space, 2);
  if (Body::is_seeded) ow_space_simplify(&space, Inputs, 2);  // it came in the logical order
  const int last = space.ndim - 1;
  Operands<Count> operands(call, space, last);
  bool in_packs = space.shape[last] >= N;
  for (int t = 0; t < Count; t++) {
    operands.step[t] = space.stride[t][last];
    in_packs &= operands.step[t] == 0 || operands.template has_packs<T>(t);
  }

  const int64_t packed = in_packs ? space.shape[last] / N * N : 0;
  if ((operands.length = packed)) {
    stream.launch(elementwise_kernel<T, N, Inputs, Count, Body>,
                  grid_for(operands.rows * packed / N), operands, body, int64_t(0), space);
  }
  if ((operands.length = space.shape[last] - packed)) {
    for (int t = 0; t < Count; t++)
      operands.data[t] = static_cast<T *>(operands.data[t]) + packed * operands.step[t];
    stream.launch(elementwise_kernel<T, 1, Inputs, Count, Body>,
                  grid_for(operands.rows * operands.length), operands, body, packed, space);
  }
}

}  // namespace ow

#endif
