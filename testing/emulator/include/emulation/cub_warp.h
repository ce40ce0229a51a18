// CUB's reductions and scans over a warp. What CUB leaves undefined is all ones.
#ifndef OPWRIGHT_EMULATION_CUB_WARP_H_
#define OPWRIGHT_EMULATION_CUB_WARP_H_

#include "emulation/cccl.h"
#include "emulation/lanes.h"

#define CUB_VERSION 300000

namespace cub {

template <class K, class V>
struct KeyValuePair {
  using Key = K;
  using Value = V;
  K key;
  V value;
};

// Of equal values, the one with the lower key wins.
struct ArgMax {
  template <class Pair>
  Pair operator()(const Pair &a, const Pair &b) const {
    return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a;
  }
};

struct ArgMin {
  template <class Pair>
  Pair operator()(const Pair &a, const Pair &b) const {
    return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a;
  }
};

template <class T, int Threads = 32>
class WarpReduce {
 public:
  struct TempStorage {};
  explicit WarpReduce(TempStorage &) {}

  template <class Op>
  T Reduce(T input, Op op, int valid = Threads) {
    const T result = lanes.reduce(input, op, valid);
    return lanes.rank() ? ow::emulation::undefined(result) : result;
  }
  T Sum(T input, int valid = Threads) { return Reduce(input, std::plus<>(), valid); }
  T Max(T input, int valid = Threads) { return Reduce(input, cuda::maximum<>(), valid); }
  T Min(T input, int valid = Threads) { return Reduce(input, cuda::minimum<>(), valid); }

 private:
  static constexpr ow::emulation::Lanes lanes = {Threads};
};

template <class T, int Threads = 32>
class WarpScan {
 public:
  struct TempStorage {};
  explicit WarpScan(TempStorage &) {}

  template <class Op>
  void InclusiveScan(T input, T &output, Op op, T &aggregate) {
    const T result = lanes.scan(input, op);
    output = result, aggregate = Broadcast(result, Threads - 1);
  }

  template <std::invocable<T, T> Op>
  void ExclusiveScan(T input, T &output, Op op, T &aggregate) {
    InclusiveScan(input, input, op, aggregate);
    const T before = lanes.from(input, lanes.rank() - 1);
    output = lanes.rank() ? before : ow::emulation::undefined(before);
  }

  template <std::invocable<T, T> Op>
  void ExclusiveScan(T input, T &output, T initial, Op op, T &aggregate) {
    ExclusiveScan(input, input, op, aggregate);
    output = lanes.rank() ? op(initial, input) : initial;
  }

  template <class Op>
  void Scan(T input, T &inclusive, T &exclusive, Op op) {
    InclusiveScan(input, inclusive, op), ExclusiveScan(input, exclusive, op);
  }

  template <class Op>
  void Scan(T input, T &inclusive, T &exclusive, T initial, Op op) {
    ExclusiveScan(input, exclusive, initial, op), inclusive = op(exclusive, input);
  }

  void InclusiveScan(T input, T &output, auto op) { InclusiveScan(input, output, op, unused_); }
  void ExclusiveScan(T input, T &output, auto op) { ExclusiveScan(input, output, op, unused_); }
  void ExclusiveScan(T input, T &output, T initial, std::invocable<T, T> auto op) {
    ExclusiveScan(input, output, initial, op, unused_);
  }
  void InclusiveSum(T input, T &output, auto &...aggregate) {
    InclusiveScan(input, output, std::plus<>(), aggregate...);
  }
  void ExclusiveSum(T input, T &output, auto &...aggregate) {
    ExclusiveScan(input, output, T{}, std::plus<>(), aggregate...);
  }
  T Broadcast(T input, unsigned source) { return lanes.from(input, source); }

 private:
  static constexpr ow::emulation::Lanes lanes = {Threads};
  T unused_;
};

}  // namespace cub

#endif
