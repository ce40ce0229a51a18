// Reductions and scans over neighbouring lanes, of any type, for cooperative groups and CUB.
#ifndef OPWRIGHT_EMULATION_LANES_H_
#define OPWRIGHT_EMULATION_LANES_H_

#include "cuda_runtime.h"

namespace ow::emulation {

// What CUDA leaves undefined. All ones is NaN, so that it spoils a result which uses it.
template <class T>
T undefined(T value) {
  memset(static_cast<void *>(&value), 0xff, sizeof value);
  return value;
}

inline int thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// The `size` lanes around this one, from a multiple of `size` on.
struct Lanes {
  int size;

  int rank() const { return lane() % size; }
  int first() const { return lane() - rank(); }
  unsigned mask() const { return ~0u >> (warpSize - size) << first(); }

  // A rank out of range stands for this lane's.
  template <class T>
  T from(T value, int source) const {
    uint64_t words[(sizeof(T) + 7) / 8] = {};
    memcpy(words, &value, sizeof value);
    for (uint64_t &word : words)
      word = exchange(mask(), word, source >= 0 && source < size ? first() + source : lane());
    memcpy(static_cast<void *>(&value), words, sizeof value);
    return value;
  }

  // Rank 0 gets the result for the first `count` ranks.
  template <class T, class Op>
  T reduce(T value, Op op, int count) const {
    for (int distance = 1; distance < size; distance *= 2) {
      const T other = from(value, rank() + distance);
      if (rank() + distance < min(count, size)) value = op(value, other);
    }
    return value;
  }

  template <class T, class Op>
  T scan(T value, Op op) const {
    for (int distance = 1; distance < size; distance *= 2) {
      const T other = from(value, rank() - distance);
      if (rank() >= distance) value = op(other, value);
    }
    return value;
  }
};

}  // namespace ow::emulation

#endif
