// CUB's reductions and scans over a block. Like CUB's, they use their storage after their last
// barrier, so the race detector finds a reuse without another.
#ifndef OPWRIGHT_EMULATION_CUB_CUH_
#define OPWRIGHT_EMULATION_CUB_CUH_

#include "emulation/cub_warp.h"

namespace cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

namespace detail {

template <class T, int Threads>
class Collective {
 public:
  // Each warp's total, and a prefix. It has no constructor, whatever T has.
  struct TempStorage {
    alignas(T) char bytes[((Threads + 31) / 32 + 1) * sizeof(T)];
  };

  Collective() : Collective(own_storage()) {}
  explicit Collective(TempStorage &storage) : totals(reinterpret_cast<T *>(storage.bytes)) {
    if (blockDim.x * blockDim.y * blockDim.z != Threads)
      ow::emulation::fail_assertion("the block has the size given to CUB", __FILE__, __LINE__);
  }

 protected:
  static constexpr ow::emulation::Lanes lanes = {32};
  static constexpr int warps = (Threads + 31) / 32;
  T *totals;
  int rank = ow::emulation::thread_rank(), warp = rank / 32;

 private:
  static TempStorage &own_storage() {
    __shared__ TempStorage storage;
    return storage;
  }
};

}  // namespace detail

template <class T, int X, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1>
class BlockReduce : public detail::Collective<T, X * Y * Z> {
 public:
  using detail::Collective<T, X * Y * Z>::Collective;

  template <class Op>
  T Reduce(T input, Op op, int valid = X * Y * Z) {
    valid = min(valid, X * Y * Z);
    T result = this->lanes.reduce(input, op, valid - 32 * this->warp);
    if (!this->lanes.rank()) this->totals[this->warp] = result;
    __syncthreads();
    if (this->rank) return ow::emulation::undefined(result);
    for (int w = 1; 32 * w < valid; w++) result = op(result, this->totals[w]);
    return result;
  }

  template <int N, class Op>
  T Reduce(T (&inputs)[N], Op op) {
    T own = inputs[0];
    for (int k = 1; k < N; k++) own = op(own, inputs[k]);
    return Reduce(own, op);
  }

  T Sum(T input, int valid = X * Y * Z) { return Reduce(input, std::plus<>(), valid); }
  template <int N>
  T Sum(T (&inputs)[N]) {
    return Reduce(inputs, std::plus<>());
  }
};

// `in` and `out` are values or arrays. `last` is the aggregate's place, or a callback for a prefix.
template <class T, int X, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1>
class BlockScan : public detail::Collective<T, X * Y * Z> {
 public:
  using detail::Collective<T, X * Y * Z>::Collective;

  void InclusiveScan(const auto &in, auto &out, std::invocable<T, T> auto op, auto &...last) {
    scan<true>(in, out, nullptr, op, last...);
  }
  void InclusiveScan(const auto &in, auto &out, T initial, std::invocable<T, T> auto op,
                     auto &...last) {
    scan<true>(in, out, &initial, op, last...);
  }
  void ExclusiveScan(const auto &in, auto &out, std::invocable<T, T> auto op, auto &...last) {
    scan<false>(in, out, nullptr, op, last...);
  }
  void ExclusiveScan(const auto &in, auto &out, T initial, std::invocable<T, T> auto op,
                     auto &...last) {
    scan<false>(in, out, &initial, op, last...);
  }
  void InclusiveSum(const auto &in, auto &out, auto &...last) {
    InclusiveScan(in, out, std::plus<>(), last...);
  }
  void ExclusiveSum(const auto &in, auto &out, auto &...last) {
    ExclusiveScan(in, out, T{}, std::plus<>(), last...);
  }

 private:
  template <bool INCLUSIVE, class In, class Out, class Op, class Last = std::nullptr_t>
  void scan(const In &in, Out &out, const T *initial, Op op, Last &&last = nullptr) {
    if constexpr (!std::is_array_v<In>) {
      T one[1] = {T(in)};
      scan<INCLUSIVE>(one, one, initial, op, last);
      out = one[0];
    } else {
      T own = in[0];
      for (size_t k = 1; k < std::size(in); k++) own = op(own, in[k]);
      own = this->lanes.scan(own, op);
      const T in_warp = this->lanes.from(own, this->lanes.rank() - 1);
      if (this->lanes.rank() == 31 || this->rank == X * Y * Z - 1) this->totals[this->warp] = own;
      __syncthreads();
      T aggregate = this->totals[0];
      for (int w = 1; w < this->warps; w++) aggregate = op(aggregate, this->totals[w]);
      if constexpr (std::is_invocable_v<Last, T>) {
        if (this->warp == 0) own = last(aggregate);
        if (this->rank == 0) this->totals[this->warps] = own;
        __syncthreads();
        initial = this->totals + this->warps;
      } else if constexpr (std::is_assignable_v<Last, T>) {
        last = aggregate;
      }
      T sum = initial ? *initial : ow::emulation::undefined(own);
      bool has_sum = initial;
      const auto add = [&](T x) { sum = std::exchange(has_sum, true) ? T(op(sum, x)) : x; };
      for (int w = 0; w < this->warp; w++) add(this->totals[w]);
      if (this->lanes.rank()) add(in_warp);
      for (size_t k = 0; k < std::size(in); k++) {
        const T before = sum;
        add(in[k]);
        out[k] = INCLUSIVE ? sum : before;
      }
    }
  }
};

}  // namespace cub

#endif
