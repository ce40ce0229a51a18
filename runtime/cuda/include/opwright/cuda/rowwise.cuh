// The row-wise driver: how many threads share a row, and whether it stays in their registers.
#ifndef OPWRIGHT_CUDA_ROWWISE_CUH_
#define OPWRIGHT_CUDA_ROWWISE_CUH_

#include <algorithm>

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/operands.cuh"
#include "opwright/cuda/row.cuh"
#include "opwright/kinds/rowwise.h"

namespace ow {

// 512 threads leave each of them 128 registers: room for a few kept rows.
constexpr int row_threads = 512, kept_bytes = 64;
// A result that is summed over rows has at most this many partial sums, added in a fixed order.
constexpr int sum_groups = 1024;
// The shared memory that a block may take for its groups' partial sums.
constexpr int sum_bytes = 80 * 1024;

template <int Count>
struct RowPlan {
  bool across;
  Parts parts;
  // Which of a group's rows in shared memory a summed result has, from 1. With 0, its sums are in
  // global memory.
  int in_shared[Count], shared_rows;
};

// Gives generated code each tensor of one row.
template <class Row, int Count>
struct RowOperands {
  const Operands<Count> &operands;
  const RowPlan<Count> &plan;
  const Row &row;
  int own;  // the group's place in its block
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
    if (!plan.in_shared[t]) return {address<real<T>>(t) + group * row.length};
    return {dynamic_shared<real<T>>() +
            (own * plan.shared_rows + plan.in_shared[t] - 1) * row.length};
  }
};

// Calls f(k) for each k below `count`, spread over the block.
template <class F>
OW_DEVICE void each_in_block(int count, F f) {
#pragma unroll 1
  for (int k = threadIdx.y * blockDim.x + threadIdx.x; k < count; k += blockDim.x * blockDim.y)
    f(k);
}

// Adds up the groups' sums in shared memory, and leaves them as the block's partial sums.
template <class R, int N, int Count>
OW_DEVICE void write_sums(const Operands<Count> &operands, const RowPlan<Count> &plan, int groups) {
  const int length = operands.length;
  __syncthreads();
#pragma unroll 1
  for (int t = 0; t < Count; t++) {
    const R *sums = dynamic_shared<R>() + (plan.in_shared[t] - 1) * length;
    each_in_block(plan.in_shared[t] ? length / N : 0, [&](int k) {
      Pack<double, N> total = {};  // equal sums would all round the same way in float
      for (int group = 0; group < groups; group++)
        total = total + load_aligned<N>(sums + group * plan.shared_rows * length + k * N);
      store_aligned(static_cast<R *>(operands.data[t]) + blockIdx.x * operands.length + k * N,
                    make_pack<R, N>([&](int e) { return total.lane[e]; }));
    });
  }
}

template <class T, int N, int Slots, int Count, class Body>
__global__ void __launch_bounds__(row_threads, 1)
    rowwise_kernel(const __grid_constant__ Operands<Count> operands,
                   const __grid_constant__ RowPlan<Count> plan, const Body body) {
  using R = real<T>;
  const bool turned = N == 1 && plan.across;
  const int groups = turned ? blockDim.x : blockDim.y, own = turned ? threadIdx.x : threadIdx.y;
  Row<R, N, Slots> row = {operands.length,
                          0,
                          int(turned ? threadIdx.y : blockIdx.y * blockDim.x + threadIdx.x),
                          int(turned ? blockDim.y : gridDim.y * blockDim.x),
                          turned,
                          plan.parts};
  RowOperands<decltype(row), Count> tensors = {
      operands, plan, row, own, int64_t(blockIdx.x) * groups + own, 0, {}};
  if (Body::has_sums && plan.shared_rows) {
    each_in_block(groups * plan.shared_rows * operands.length,
                  [](int k) { dynamic_shared<R>()[k] = 0; });
    __syncthreads();
  }
  for (int64_t first = int64_t(blockIdx.x) * groups; first < operands.rows;
       first += int64_t(gridDim.x) * groups) {
    const bool present = first + own < operands.rows;
    row.end = present ? operands.length : 0;
    operands.locate(tensors.number = present ? first + own : first, tensors.offset);
    body(row, tensors);
  }
  if (Body::has_sums && plan.shared_rows)
    write_sums<R, (N > 1 ? pack_size<R> : 1)>(operands, plan, groups);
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

// Shapes the grid for the summed results, gives them their memory, and returns how many partial
// sums each has.
template <class T, int Count>
int64_t plan_sums(Stream &stream, const bool (&summed)[Count], Operands<Count> &operands,
                  RowPlan<Count> &plan, unsigned threads, unsigned &groups, Grid &grid) {
  const int sums = std::count(summed, summed + Count, true);
  const int64_t group_bytes = sums * operands.length * sizeof(real<T>);
  // With this many rows, a block's partial sums are a tenth of what it moves for three tensors.
  const int64_t least_rows = 4 * sums * sizeof(real<T>) / sizeof(T);
  const int64_t wanted = ow_max_i64(operands.rows / least_rows, 1);
  // Where that leaves few blocks, each takes more rows at once.
  while (!plan.across && wanted * groups < sum_groups / 4 && groups < least_rows &&
         2 * groups * threads <= row_threads && 2 * groups * group_bytes <= sum_bytes) {
    groups *= 2;
  }
  grid.blocks.x =
      std::min({ow_ceil_div(operands.rows, groups), wanted, int64_t(sum_groups / groups)});
  const bool fits = groups * group_bytes <= sum_bytes;
  const int64_t partial = grid.blocks.x * (fits ? 1 : groups);
  for (int t = 0; t < Count; t++) {
    if (!summed[t]) continue;
    operands.data[t] = stream.scratch<real<T>>(partial * operands.length);
    if (fits) plan.in_shared[t] = ++plan.shared_rows;
    else stream.clear(static_cast<real<T> *>(operands.data[t]), partial * operands.length);
  }
  grid.shared_bytes = fits ? groups * group_bytes : 0;
  return partial;
}

template <class T, int Count, class Body>
void rowwise(Stream &stream, const ow_call *call, Body body) {
  constexpr int N = pack_size<T>, Slots = kept_bytes / sizeof(real<T>) / N;
  ow_rows rows;
  ow_split_rows(call, &rows);
  Operands<Count> operands(call, rows.space, rows.space.ndim);
  const int64_t length = operands.length = rows.length;
  RowPlan<Count> plan = {rows.count >= 32};
  bool in_packs = length % N == 0, summed[Count];
  for (int t = 0; t < Count; t++) {
    const ow_role role = call->tensor_params[t]->role;
    operands.step[t] = rows.step[t];
    summed[t] = role == OW_ROW_SHARED && t >= call->op->input_count;
    if (!operands.data[t] || role == OW_ROW_SCALAR || summed[t]) continue;
    in_packs &= operands.template has_packs<T>(t);
    plan.across &= role != OW_ROW || rows.step[t] != 1;
  }
  plan.across &= !in_packs;

  const unsigned threads =
      threads_for(ow_ceil_div(length, in_packs ? N * Slots : 8), plan.across ? 16 : row_threads);
  unsigned groups = unsigned(ow_max_i64(plan.across ? 32 : 1, 128 / threads));
  Grid grid = grid_for(rows.count, groups);
  const int64_t partial =
      Body::has_sums ? plan_sums<T>(stream, summed, operands, plan, threads, groups, grid) : 0;
  grid.threads = plan.across ? dim3(groups, threads) : dim3(threads, groups);
  if (rows.count) {
    if (!Body::has_sums && !plan.across) plan.parts = Parts(stream, grid, length, 1);
    auto kernel = !in_packs ? rowwise_kernel<T, 1, 0, Count, Body>
                  : length > grid.blocks.y * threads * N * Slots
                      ? rowwise_kernel<T, N, 0, Count, Body>
                      : rowwise_kernel<T, N, Slots, Count, Body>;
    stream.launch(kernel, grid, operands, plan, body);
  }
  for (int t = 0; t < Count && length; t++) {
    if (!summed[t]) continue;
    stream.launch(total_kernel<T>, {dim3(unsigned(ow_ceil_div(length, 32))), dim3(32, 16)},
                  static_cast<T *>(call->tensors[t].data), rows.step[t],
                  static_cast<const real<T> *>(operands.data[t]), partial, length);
  }
}

}  // namespace ow

#endif
