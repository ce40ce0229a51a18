// The row-wise driver: how many threads share a row, and whether it stays in their registers.
#ifndef OPWRIGHT_CUDA_ROWWISE_CUH_
#define OPWRIGHT_CUDA_ROWWISE_CUH_

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/operands.cuh"
#include "opwright/cuda/row.cuh"
#include "opwright/kinds/rowwise.h"

namespace ow {

// 512 threads leave each of them 128 registers: room for a few kept rows.
constexpr int row_threads = 512, kept_bytes = 64;
// A result that is summed over rows has at most this many partial sums, added in a fixed order.
constexpr int sum_groups = 1024;

// Gives generated code each tensor of one row.
template <class Row, int Count>
struct RowOperands {
  const Operands<Count> &operands;
  const Row &row;
  int64_t group, number, offset[Count];

  template <class T>
  OW_DEVICE T *address(int t) const {
    return static_cast<T *>(operands.data[t]) + offset[t];
  }
  template <class T>
  OW_DEVICE RowOf<T, Row::pack> row_of(int t) const {
    return {address<T>(t), operands.step[t]};
  }
  template <class T>
  OW_DEVICE ScalarOf<T> scalar_of(int t) const {
    return {address<T>(t), row.rank == 0 && row.end == row.length && group < operands.rows};
  }
  // The new value `t` of a written row starts as a copy of tensor `from`.
  template <class T>
  OW_DEVICE RowOf<T, Row::pack> updated_row_of(int t, int from) const {
    const auto old = row_of<T>(from), fresh = row_of<T>(t);
    if (old.data != fresh.data) row.each([&](Index i) { fresh.store(i, old(i)); });
    return fresh;
  }
  template <class T>
  OW_DEVICE UpdatedScalar<T> updated_scalar_of(int t, int from) const {
    const UpdatedScalar<T> own = {scalar_of<T>(t),
                                  row.end == row.length ? scalar_of<T>(from).get() : real<T>()};
    row.any(false);
    own.put(own.value);
    return own;
  }
  template <class T>
  OW_DEVICE RandomRow<real<T>, Row::pack> random_of(ow_random seed) const {
    return {ow_skip(seed, number * row.length)};
  }
  template <class T>
  OW_DEVICE SumsOf<real<T>, Row::pack> sums_of(int t) const {
    return {address<real<T>>(t) + group * row.length};
  }
};

template <class T, int N, int Slots, int Count, class Body>
__global__ void __launch_bounds__(row_threads, 1)
    rowwise_kernel(const __grid_constant__ Operands<Count> operands, const bool across,
                   const Body body) {
  const bool turned = N == 1 && across;
  const int groups = turned ? blockDim.x : blockDim.y, own = turned ? threadIdx.x : threadIdx.y;
  Row<real<T>, N, Slots> row = {operands.length, 0, int(turned ? threadIdx.y : threadIdx.x),
                                int(turned ? blockDim.y : blockDim.x), turned};
  RowOperands<decltype(row), Count> tensors = {
      operands, row, int64_t(blockIdx.x) * groups + own, 0, {}};
  for (int64_t first = int64_t(blockIdx.x) * groups; first < operands.rows;
       first += int64_t(gridDim.x) * groups) {
    const bool present = first + own < operands.rows;
    row.end = present ? operands.length : 0;
    operands.locate(tensors.number = present ? first + own : first, tensors.offset);
    body(row, tensors);
  }
}

template <class T>
__global__ void total_kernel(T *out, int64_t step, const real<T> *sums, int64_t groups,
                             int64_t length) {
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  double total = 0;  // equal partial sums would all round the same way in float
  for (int64_t k = threadIdx.y; at < length && k < groups; k += blockDim.y)
    total += sums[k * length + at];
  total = column_reduce(total, Sum());
  if (at < length && threadIdx.y == 0) out[at * step] = narrow<T>(real<T>(total));
}

// The smallest power of two that is at least `wanted`, up to `most`.
inline unsigned threads_for(int64_t wanted, unsigned most) {
  unsigned threads = 1;
  while (threads < wanted && threads < most) threads *= 2;
  return threads;
}

template <class T, int Count, class Body>
void rowwise(Stream &stream, const ow_call *call, Body body) {
  constexpr int N = pack_size<T>, Slots = kept_bytes / sizeof(real<T>) / N;
  ow_rows rows;
  ow_split_rows(call, &rows);
  Operands<Count> operands(call, rows.space, rows.space.ndim);
  const int64_t length = operands.length = rows.length;
  bool in_packs = length % N == 0, across = rows.count >= 32, summed[Count], any_summed = false;
  for (int t = 0; t < Count; t++) {
    const ow_role role = call->tensor_params[t]->role;
    operands.step[t] = rows.step[t];
    any_summed |= summed[t] = role == OW_ROW_SHARED && t >= call->op->input_count;
    if (!operands.data[t] || role == OW_ROW_SCALAR || summed[t]) continue;
    in_packs &= operands.template has_packs<T>(t);
    across &= role != OW_ROW || rows.step[t] != 1;
  }
  across &= !in_packs;

  const unsigned threads =
      threads_for(ow_ceil_div(length, in_packs ? N * Slots : 8), across ? 16 : row_threads);
  const unsigned groups = unsigned(ow_max_i64(across ? 32 : 1, 128 / threads));
  const int64_t blocks =
      ow_min_i64(ow_ceil_div(rows.count, groups), any_summed ? sum_groups / groups : INT32_MAX);
  for (int t = 0; t < Count; t++) {
    if (summed[t]) operands.data[t] = stream.zeros<real<T>>(blocks * groups * length);
  }
  if (blocks) {
    auto kernel = !in_packs                      ? rowwise_kernel<T, 1, 0, Count, Body>
                  : length > threads * N * Slots ? rowwise_kernel<T, N, 0, Count, Body>
                                                 : rowwise_kernel<T, N, Slots, Count, Body>;
    stream.launch(kernel,
                  {dim3(unsigned(blocks)), across ? dim3(groups, threads) : dim3(threads, groups)},
                  operands, across, body);
  }
  for (int t = 0; t < Count && length; t++) {
    if (!summed[t]) continue;
    stream.launch(total_kernel<T>, {dim3(unsigned(ow_ceil_div(length, 32))), dim3(32, 16)},
                  static_cast<T *>(call->tensors[t].data), rows.step[t],
                  static_cast<const real<T> *>(operands.data[t]), blocks * groups, length);
  }
}

}  // namespace ow

#endif
