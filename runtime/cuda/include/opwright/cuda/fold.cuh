// The driver of folds. It runs the operator's kernel.c, in which ow_vec is then one value.
//
// A pass merges groups of each row's terms, and leaves their states for the next, until one is
// left.
#ifndef OPWRIGHT_CUDA_FOLD_CUH_
#define OPWRIGHT_CUDA_FOLD_CUH_

#include <string.h>

#include "opwright/cuda/body.cuh"
#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/space.cuh"
#include "opwright/kinds/reduction.h"

#define OW_FOLD_BODY_OF(T)                                     \
  OW_BODY_OF(T)                                                \
  using ow_position = int32_t;                                 \
  OW_KERNEL ow_position ow_no_position() { return INT32_MAX; } \
  OW_KERNEL bool ow_is_nan(ow_vec x) { return x != x; }        \
  OW_KERNEL ow_vec ow_lowest() { return ow::lowest<ow_real>(); }

namespace ow {

template <class R>
OW_DEVICE R lowest() {
  if constexpr (std::is_floating_point_v<R>) return -INFINITY;
  else return std::is_signed_v<R> ? R(uint64_t(1) << (8 * sizeof(R) - 1)) : 0;
}

// A block is 32 x fold_warps threads. One merges at most so many terms, in a tree of 4 x 8 x 8.
constexpr int fold_warps = 4, most_thread_terms = 256;
// So many threads fill a device.
constexpr int64_t fold_threads = 1 << 18;

template <int Count, class State>
struct FoldPass {
  Space<Count> kept, summed;
  void *data[Count];
  const State *from;  // [term][row], or null in the first pass
  State *to;          // [group][row], or null in the last
  int64_t terms, groups;
  bool along;  // a warp shares one row; else each thread of it has another
};

// The state of terms `first`, `first + step` and so on.
template <class Body, class Term>
OW_DEVICE auto fold_terms(Term term, int64_t first, int64_t step, int64_t end) {
  auto total = Body::empty(), recent = total;
  for (int fours = 1; first < end; fours++, first += 4 * step) {
    const auto at = [&](int k) {
      return first + k * step < end ? term(first + k * step) : Body::empty();
    };
    recent = Body::merge(recent, Body::merge(Body::merge(at(0), at(1)), Body::merge(at(2), at(3))));
    if (fours % 8 == 0) total = Body::merge(total, recent), recent = Body::empty();
  }
  return Body::merge(total, recent);
}

// The first thread that shares a row gets the state of all.
template <class Body, class State>
OW_DEVICE State fold_threads_of_row(State own, bool along) {
  if (along) {
    for (int distance = 16; distance; distance /= 2) {
      uint32_t words[sizeof(State) / 4];
      State other;
      memcpy(words, &own, sizeof own);
#pragma unroll
      for (uint32_t &word : words) word = __shfl_xor_sync(0xffffffff, word, distance);
      memcpy(&other, words, sizeof other);
      own = Body::merge(own, other);
    }
  } else if (blockDim.y > 1) {
    __shared__ State all[fold_warps][32];
    all[threadIdx.y][threadIdx.x] = own;
    __syncthreads();
    const auto of = [&](int y) { return all[y][threadIdx.x]; };
    if (threadIdx.y == 0) own = Body::merge(Body::merge(of(0), of(1)), Body::merge(of(2), of(3)));
    __syncthreads();
  }
  return own;
}

template <int Count, class Body>
__global__ void __launch_bounds__(32 * fold_warps)
    fold_kernel(const __grid_constant__ FoldPass<Count, typename Body::state> pass,
                const Body body) {
  const int64_t width = pass.along ? blockDim.y : blockDim.x,
                lanes = pass.along ? blockDim.x : blockDim.y;
  const int lane = pass.along ? threadIdx.x : threadIdx.y;
  const int64_t rows = pass.kept.size, items = pass.groups * rows;
  for (int64_t first = blockIdx.x * width; first < items; first += gridDim.x * width) {
    const int64_t item = first + (pass.along ? threadIdx.y : threadIdx.x);
    int64_t group = item, offset[Count];
    const int64_t row = take_digit(group, rows), end = item < items ? pass.terms : 0;
#pragma unroll
    for (int t = 0; t < Count; t++) offset[t] = pass.kept.offset(t, row);
    const auto term = [&](int64_t k) {
      return pass.from
                 ? pass.from[k * rows + row]
                 : body.term_at(
                       pass.data, [&](int t) { return offset[t] + pass.summed.offset(t, k); }, k);
    };
    const auto own = fold_threads_of_row<Body>(
        fold_terms<Body>(term, group * lanes + lane, pass.groups * lanes, end), pass.along);
    if (item >= items || lane) continue;
    if (pass.to) pass.to[item] = own;
    else body.finish_at(own, pass.summed.size, pass.data, offset);
  }
}

template <int Count, class Body>
void fold(Stream &stream, const ow_call *call, Body body) {
  ow_sum_plan plan;
  ow_plan_reduction(call, &plan, false);
  FoldPass<Count, typename Body::state> pass = {plan.kept, plan.summed};
  for (int t = 0; t < Count; t++) pass.data[t] = call->tensors[t].data;
  const int64_t rows = pass.kept.size;
  bool is_close = ow_abs_i64(plan.summed.stride[0][plan.summed.ndim - 1]) == 1;
  for (pass.terms = pass.summed.size;;
       pass.terms = pass.groups, pass.from = pass.to, is_close = false) {
    pass.along = pass.terms >= 32 && (is_close || rows < 32);
    const int lanes = pass.along ? 32 : pass.terms >= 32 ? fold_warps : 1;
    // Few rows would leave the device idle, so their threads take fewer terms.
    const int64_t each =
        ow_min_i64(ow_max_i64(rows * pass.terms / fold_threads, 16), most_thread_terms);
    pass.groups = pass.terms < 32 ? 1 : ow_ceil_div(pass.terms, lanes * each);
    pass.to = pass.groups > 1 ? stream.scratch<typename Body::state>(pass.groups * rows) : nullptr;
    const dim3 threads = lanes > 1 ? dim3(32, fold_warps) : dim3(32 * fold_warps);
    const int64_t blocks = ow_ceil_div(pass.groups * rows, 32 * fold_warps / lanes);
    stream.launch(fold_kernel<Count, Body>,
                  {dim3(unsigned(ow_min_i64(blocks, INT32_MAX))), threads}, pass, body);
    if (!pass.to) return;
  }
}

}  // namespace ow

#endif
