// Loops and reductions across threads. Indices are 64-bit.
#ifndef OPWRIGHT_CUDA_THREADS_CUH_
#define OPWRIGHT_CUDA_THREADS_CUH_

#include "opwright/cuda/values.cuh"

// Runs its body for each i below `count`, spread over the grid's x dimension.
#define OW_GRID_STRIDE(i, count)                                                                   \
  for (int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x, ow_end_ = (count); i < ow_end_; \
       i += int64_t(gridDim.x) * blockDim.x)

namespace ow {

// The launch's Grid::shared_bytes, aligned to 16.
template <class T>
OW_DEVICE T *dynamic_shared() {
  extern __shared__ __align__(16) unsigned char ow_dynamic_shared[];
  return reinterpret_cast<T *>(ow_dynamic_shared);
}

// Returns index % size, and leaves index / size. Division of 32 bits is several times faster.
OW_DEVICE int64_t take_digit(int64_t &index, int64_t size) {
  const int64_t rest = (index | size) >> 32 ? index / size : uint32_t(index) / uint32_t(size);
  const int64_t digit = index - rest * size;
  index = rest;
  return digit;
}

struct Sum {
  static constexpr float identity = 0;
  template <class R>
  OW_DEVICE R operator()(R a, R b) const {
    return a + b;
  }
};

// Passes over NaN.
struct Max {
  static constexpr float identity = -INFINITY;
  OW_DEVICE float operator()(float a, float b) const { return fmaxf(a, b); }
  OW_DEVICE double operator()(double a, double b) const { return fmax(a, b); }
};

// Combines the values of each `width` neighbouring lanes, a power of two, and gives all of them
// the result. The whole warp must call it.
template <class R, class Op>
OW_DEVICE R warp_reduce(R value, Op op, int width = 32) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) {
    if (distance < width) value = op(value, __shfl_xor_sync(0xffffffff, value, distance));
  }
  return value;
}

// Combines along threadIdx.x, for each threadIdx.y, and gives every thread the result. The whole
// block must call it. blockDim.x is a multiple of 32, or a power of two in a block of whole warps.
template <class R, class Op>
OW_DEVICE R block_reduce(R value, Op op) {
  value = warp_reduce(value, op, blockDim.x);
  if (blockDim.x <= 32) return value;
  __shared__ R partial[32];
  const int warps = blockDim.x / 32, lane = threadIdx.x % 32;
  R *own = partial + threadIdx.y * warps;
  if (lane == 0) own[threadIdx.x / 32] = value;
  __syncthreads();
  value = lane < warps ? own[lane] : R(Op::identity);
  __syncthreads();  // before the next call overwrites `partial`
  return warp_reduce(value, op);
}

// Likewise along threadIdx.y, for each threadIdx.x, in a block of at most 1024 threads.
template <class R, class Op>
OW_DEVICE R column_reduce(R value, Op op) {
  __shared__ R partial[1024];
  partial[threadIdx.y * blockDim.x + threadIdx.x] = value;
  __syncthreads();
  value = partial[threadIdx.x];
  for (unsigned y = 1; y < blockDim.y; y++)
    value = op(value, partial[y * blockDim.x + threadIdx.x]);
  __syncthreads();  // before the next call overwrites `partial`
  return value;
}

}  // namespace ow

#endif
