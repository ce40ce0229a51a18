// The driver of folds. It runs the operator's kernel.c, in which ow_vec is then one value.
//
// A pass merges groups of each row's terms, and leaves their states for the next, until one is
// left. Where the inputs allow it, the first pass reads packs: of one row's terms, or of one term
// of neighbouring rows.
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

// A block has fold_warps warps. A thread merges at most so many terms or packs, in a tree of 4 x 8
// x 8.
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
  bool along;  // threads along x share one row; else each of them has another
};

// The states of N rows, as one.
template <class Body, int N>
struct Together {
  using state = Pack<typename Body::state, N>;

  OW_KERNEL state empty() {
    return make_pack<typename Body::state, N>([](int) { return Body::empty(); });
  }
  OW_KERNEL state merge(const state &a, const state &b) {
    return make_pack<typename Body::state, N>(
        [&](int k) { return Body::merge(a.lane[k], b.lane[k]); });
  }
};

// The states of N consecutive elements of each input, whose terms are `step` apart from `k` on.
template <class T, int N, int Inputs, class Pass, class Body>
OW_DEVICE auto terms_at(const Pass &pass, const Body &body, const int64_t *row, int64_t k,
                        int step) {
  Stored<T, N> packs[Inputs];
#pragma unroll
  for (int t = 0; t < Inputs; t++) {
    const T *first = static_cast<const T *>(pass.data[t]) + row[t] + pass.summed.offset(t, k);
    const auto &inner = step ? pass.summed : pass.kept;
    if (N == 1 || inner.stride[t][inner.ndim - 1])
      packs[t] = *reinterpret_cast<const Stored<T, N> *>(first);
    else
      for (T &element : packs[t].lane) element = *first;
  }
  return make_pack<typename Body::state, N>([&](int e) {
    return body.term_of([&](int t) { return widen(packs[t].lane[e]); }, k + e * step);
  });
}

template <class Body, int N>
OW_DEVICE auto merge_all(Pack<typename Body::state, N> states) {
#pragma unroll
  for (int k = N - 1; k > 0; k--)
    states.lane[(k - 1) / 2] = Body::merge(states.lane[(k - 1) / 2], states.lane[k]);
  return states.lane[0];
}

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
    for (int distance = blockDim.x / 2; distance; distance /= 2) {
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

// A thread takes Rows rows, and Terms of their terms at a time. One of the two is 1.
template <class T, int Rows, int Terms, int Inputs, int Count, class Body>
__global__ void __launch_bounds__(32 * fold_warps, 2)
    fold_kernel(const __grid_constant__ FoldPass<Count, typename Body::state> pass,
                const Body body) {
  using All = Together<Body, Rows>;
  const bool along = Rows == 1 && pass.along;
  const int64_t width = along ? blockDim.y : blockDim.x, lanes = along ? blockDim.x : blockDim.y;
  const int lane = along ? threadIdx.x : threadIdx.y;
  const int64_t rows = pass.kept.size / Rows, items = pass.groups * rows;
  for (int64_t first = blockIdx.x * width; first < items; first += gridDim.x * width) {
    const int64_t item = first + (along ? threadIdx.y : threadIdx.x);
    int64_t group = item, offset[Count];
    const int64_t row = take_digit(group, rows) * Rows, end = item < items ? pass.terms : 0;
#pragma unroll
    for (int t = 0; t < Count; t++) offset[t] = pass.kept.offset(t, row);
    const auto term = [&](int64_t k) -> typename All::state {
      if (Rows * Terms == 1 && pass.from) return {pass.from[k * rows + row]};
      const auto states =
          terms_at<T, Rows * Terms, Inputs>(pass, body, offset, k * Terms, Terms > 1);
      if constexpr (Terms > 1) return {merge_all<Body>(states)};
      else return states;
    };
    const auto own = fold_threads_of_row<All>(
        fold_terms<All>(term, group * lanes + lane, pass.groups * lanes, end), along);
    if (item >= items || lane) continue;
#pragma unroll
    for (int r = 0; r < Rows; r++) {
      if (pass.to) pass.to[item * Rows + r] = own.lane[r];
      else body.finish_at(own.lane[r], pass.summed.size, pass.data, offset);
#pragma unroll
      for (int t = Inputs; t < Count; t++) offset[t] += pass.kept.stride[t][pass.kept.ndim - 1];
    }
  }
}

// Whether every input has aligned packs of N along the innermost dimension of `inner`, or a later
// one is broadcast along it.
template <class T, int N, int Inputs>
bool has_packs(const ow_call *call, const ow_space &inner, const ow_space &outer) {
  const int last = inner.ndim - 1;
  bool has = inner.shape[last] % N == 0;
  for (int t = 0; t < Inputs; t++) {
    if (t && !inner.stride[t][last]) continue;
    has &=
        inner.stride[t][last] == 1 && is_aligned<N>(static_cast<const T *>(call->tensors[t].data));
    for (int d = 0; d < last; d++) has &= inner.stride[t][d] % N == 0;
    for (int d = 0; d < outer.ndim; d++) has &= outer.stride[t][d] % N == 0;
  }
  return has;
}

template <class T, int Inputs, int Count, class Body>
void fold(Stream &stream, const ow_call *call, Body body) {
  // Sixteen rows' states would not fit in registers.
  constexpr int N = pack_size<T>, Rows = N < 8 ? N : 8;
  ow_sum_plan plan;
  ow_plan_reduction(call, &plan, false);
  FoldPass<Count, typename Body::state> pass = {plan.kept, plan.summed};
  for (int t = 0; t < Count; t++) pass.data[t] = call->tensors[t].data;
  auto kernel = fold_kernel<T, 1, 1, Inputs, Count, Body>;
  int64_t rows = pass.kept.size;
  pass.terms = pass.summed.size;
  pass.along = ow_abs_i64(plan.summed.stride[0][plan.summed.ndim - 1]) == 1 || rows < 32;
  if (has_packs<T, N, Inputs>(call, plan.summed, plan.kept)) {
    kernel = fold_kernel<T, 1, N, Inputs, Count, Body>, pass.terms /= N;
  } else if (rows >= 32 && has_packs<T, Rows, Inputs>(call, plan.kept, plan.summed)) {
    kernel = fold_kernel<T, Rows, 1, Inputs, Count, Body>, rows /= Rows, pass.along = false;
  }
  for (;;) {
    int lanes = pass.along || pass.terms < 32 ? 1 : fold_warps;
    while (pass.along && lanes < 32 && 4 * lanes <= pass.terms) lanes *= 2;
    // Few rows would leave the device idle, so their threads take fewer terms.
    const int64_t least = pass.along && !pass.from ? 4 : 16;
    const int64_t each =
        ow_min_i64(ow_max_i64(rows * pass.terms / fold_threads, least), most_thread_terms);
    pass.groups = pass.terms < 32 ? 1 : ow_ceil_div(pass.terms, lanes * each);
    pass.to = pass.groups > 1 ? stream.scratch<typename Body::state>(pass.groups * pass.kept.size)
                              : nullptr;
    const unsigned others = 32 * fold_warps / lanes;
    stream.launch(kernel,
                  {grid_for(pass.groups * rows, others).blocks,
                   pass.along ? dim3(lanes, others) : dim3(others, lanes)},
                  pass, body);
    if (!pass.to) return;
    kernel = fold_kernel<T, 1, 1, Inputs, Count, Body>;
    rows = pass.kept.size, pass.terms = pass.groups, pass.from = pass.to, pass.along = rows < 32;
  }
}

}  // namespace ow

#endif
