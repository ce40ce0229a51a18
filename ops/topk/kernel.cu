// Radix selection finds the k-th largest key, and a bitonic network sorts the k that reach it.
#include "opwright/cuda/whole_rows.cuh"

// No two elements of a row have the same key, and the earlier of two equal values has the larger.
OW_KERNEL uint64_t key_of(auto x, int64_t at) {
  return uint64_t(ow::order_of(ow::widen(x[at]))) << 32 | ~uint32_t(at);
}

// Exactly k keys reach the answer. Each pass settles one more byte of it.
OW_KERNEL uint64_t floor_of(int64_t length, auto x, unsigned k) {
  __shared__ unsigned counts[256], digit, above;
  for (uint64_t least = 0, shift = 56, settled = 0;; settled |= 255ull << shift, shift -= 8) {
    OW_ROW_STRIDE(d, 256) counts[d] = 0;
    __syncthreads();
    OW_ROW_STRIDE(at, length) {
      const uint64_t key = key_of(x, at);
      if ((key & settled) == least) atomicAdd(&counts[key >> shift & 255], 1);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      unsigned d = 255, seen = 0;
      while (seen + counts[d] < k) seen += counts[d--];
      digit = d, above = seen;
    }
    __syncthreads();
    least |= uint64_t(digit) << shift, k -= above;
    if (__syncthreads_or(counts[digit] == k)) return least;
  }
}

OW_KERNEL void kernel(int64_t length, auto x, int64_t k, auto values, auto indices) {
  __shared__ unsigned count;
  if (threadIdx.x == 0) count = 0;
  const uint64_t least = floor_of(length, x, k);
  OW_ROW_STRIDE(at, length) {
    if (key_of(x, at) >= least) indices[atomicAdd(&count, 1)] = at;
  }
  // Each exchange points the same way, so the network needs no padding.
  for (int64_t half = 1; half < k; half *= 2) {
    for (int64_t step = half; step; step /= 2) {
      __syncthreads();
      OW_ROW_STRIDE(a, k) {
        const int64_t b = a ^ (step == half ? 2 * half - 1 : step);
        if (b <= a || b >= k) continue;
        const int64_t first = indices[a], second = indices[b];
        if (key_of(x, first) < key_of(x, second)) indices[a] = second, indices[b] = first;
      }
    }
  }
  __syncthreads();
  OW_ROW_STRIDE(j, k) values[j] = x[indices[j]];
}
