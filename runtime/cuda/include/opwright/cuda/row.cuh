// What a row-wise kernel.cu sees. A group of threads shares one row:
//
//   auto v = row.keep([&](auto i) { return x(i); });
//   auto total = row.sum(v);
//   row.each([&](auto i) { out.store(i, v(i) / total); });
//
// x(i) is an ow::Pack. Every thread must reach each sum and max, since they synchronise the block.
#ifndef OPWRIGHT_CUDA_ROW_CUH_
#define OPWRIGHT_CUDA_ROW_CUH_

#include "opwright/cuda/parts.cuh"

namespace ow {

// One of a thread's packs: where it starts in the row, and its place among those that are kept.
struct Index {
  int64_t at;
  int slot;
};

// A tensor's row. With N > 1 it is consecutive and aligned.
template <class T, int N>
struct RowOf {
  T *data;
  int64_t step;

  OW_DEVICE explicit operator bool() const { return data; }  // false if it was left out
  OW_DEVICE T *address(Index i) const { return data + (N > 1 ? i.at : i.at * step); }
  OW_DEVICE Pack<real<T>, N> operator()(Index i) const { return load_aligned<N>(address(i)); }
  OW_DEVICE void store(Index i, const Pack<real<T>, N> &v) const { store_aligned(address(i), v); }
};

// A result that is summed over all rows.
template <class R, int N>
struct SumsOf {
  R *data;

  OW_DEVICE void accumulate(Index i, const Pack<R, N> &v) const {
    store_aligned(data + i.at, load_aligned<N>(data + i.at) + v);
  }
};

// A tensor with one element for each row.
template <class T>
struct ScalarOf {
  T *data;
  bool writes;

  OW_DEVICE explicit operator bool() const { return data; }
  OW_DEVICE real<T> get() const { return widen(*data); }
  OW_DEVICE void put(real<T> x) const {
    if (writes) *data = narrow<T>(x);
  }
};

// A written one. Every thread has read it before any writes it.
template <class T>
struct UpdatedScalar {
  ScalarOf<T> to;
  mutable real<T> value;

  OW_DEVICE real<T> get() const { return value; }
  OW_DEVICE void put(real<T> x) const { to.put(value = x); }
};

// A seed's numbers for one row.
template <class R, int N>
struct RandomRow {
  ow_random first;
};

#define OW_PACK_COMPARISON(op)                                                       \
  template <class R, int N, class B>                                                 \
  OW_DEVICE Pack<bool, N> operator op(const Pack<R, N> &a, const B &b) {             \
    return make_pack<bool, N>([&](int k) { return a.lane[k] op R(lane_of(b, k)); }); \
  }
OW_PACK_COMPARISON(<)
OW_PACK_COMPARISON(<=)
OW_PACK_COMPARISON(>)
OW_PACK_COMPARISON(>=)
#undef OW_PACK_COMPARISON

// `no` is a pack or one value.
template <class R, int N, class B>
OW_DEVICE Pack<R, N> ow_select(const Pack<bool, N> &condition, const Pack<R, N> &yes, const B &no) {
  return make_pack<R, N>(
      [&](int k) { return condition.lane[k] ? yes.lane[k] : R(lane_of(no, k)); });
}

// ow_random_uniform for each element of a pack.
template <class R, int N>
OW_DEVICE Pack<R, N> ow_uniform_at(RandomRow<R, N> row, Index i) {
  return make_pack<R, N>([&](int k) { return ow_random_uniform(ow_skip(row.first, i.at + k)); });
}

template <class R, int N>
OW_DEVICE RandomRow<R, N> ow_next_draw(RandomRow<R, N> row) {
  return {::ow_next_draw(row.first)};
}

// Packs have N values of type R. A thread holds up to Slots of them; with 0, rows may be any
// length.
template <class R, int N, int Slots>
struct Row {
  static constexpr int pack = N;
  int64_t length;
  int64_t end;  // `length`; or 0 in a group that is past the last row, and only keeps the barriers
  int rank, threads;
  bool across;  // the group lies along threadIdx.y, and neighbouring threads have neighbouring rows
  Parts parts;

  template <class F>
  OW_DEVICE void each(F f) const {
    if constexpr (Slots > 0) {
#pragma unroll
      for (int slot = 0; slot < Slots; slot++) {
        const int at = (rank + slot * threads) * N;
        if (at < int(end)) f(Index{at, slot});
      }
    } else {
      for (int64_t at = rank * N; at < end; at += threads * N) f(Index{at, 0});
    }
  }

  struct Kept {
    Pack<R, N> slots[Slots ? Slots : 1];
    OW_DEVICE Pack<R, N> operator()(Index i) const { return slots[i.slot]; }
  };

  // The same function as `f`, but evaluated once, into registers, if the row fits there.
  template <class F>
  OW_DEVICE auto keep(F f) const {
    if constexpr (Slots > 0) {
      Kept kept = {};
      each([&](Index i) { kept.slots[i.slot] = f(i); });
      return kept;
    } else {
      return f;
    }
  }

  template <class F, class Op>
  OW_DEVICE R reduce(const F &f, Op op) const {
    // In two levels, so that the error of a long row's sum grows slowly.
    R total = Op::identity, recent = Op::identity;
    int count = 0;
    each([&](Index i) {
      const Pack<R, N> values = f(i);
#pragma unroll
      for (int k = 0; k < N; k++) recent = op(recent, values.lane[k]);
      if (Slots == 0 && ++count * N % 16 == 0) total = op(total, recent), recent = Op::identity;
    });
    total = op(total, recent);
    return N == 1 && across ? column_reduce(total, op) : parts.reduce(block_reduce(total, op), op);
  }

  template <class F>
  OW_DEVICE R sum(const F &f) const {
    return reduce(f, Sum());
  }

  // NaN is passed over.
  template <class F>
  OW_DEVICE R max(const F &f) const {
    return reduce(f, Max());
  }

  // Whether it holds for any of the rows that share this one's barriers. Reductions may follow a
  // branch on the answer.
  OW_DEVICE bool any(bool holds) const {
    if ((N == 1 && across) || blockDim.x > 32) return parts.any(__syncthreads_or(holds));
    return __any_sync(0xffffffff, holds);
  }
};

}  // namespace ow

#endif
