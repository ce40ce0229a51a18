// Threads along x share one position's classes, and read them once for their peak and total. So do
// blocks along y, where a few positions have many classes.
#ifndef OPS_CROSS_ENTROPY_SOFTMAX_CUH_
#define OPS_CROSS_ENTROPY_SOFTMAX_CUH_

#include "opwright/cuda/assert.cuh"
#include "opwright/cuda/custom.cuh"
#include "opwright/cuda/parts.cuh"
#include "positions.h"

#define BLOCK_THREADS 256
// A position gets more threads while each has more classes than this.
#define THREAD_CLASSES 64
#define MOST_BLOCKS 4096
#define RESIDENT_BLOCKS 4  // on a multiprocessor

// Where classes lie across memory, each thread has a position, so that neighbours read neighbours.
inline ow::Grid grid_over(const class_rows &logits, int64_t positions) {
  unsigned threads = 1;
  while (logits.step == 1 && threads < BLOCK_THREADS && threads * THREAD_CLASSES < logits.classes)
    threads *= 2;
  const unsigned groups = BLOCK_THREADS / threads;
  return {dim3(unsigned(ow_min_i64(ow_ceil_div(positions, groups), MOST_BLOCKS))),
          dim3(threads, groups)};
}

inline ow::Parts parts_of(ow::Stream &stream, ow::Grid &grid, const class_rows &logits) {
  return grid.threads.y == 1 ? ow::Parts(stream, grid, logits.classes, RESIDENT_BLOCKS)
                             : ow::Parts();
}

// Calls f(position, is_present) in step for the whole block, since reductions synchronise it. A
// group that is past the end is given the block's first position.
template <class F>
OW_DEVICE void each_position(int64_t count, F f) {
  for (int64_t first = int64_t(blockIdx.x) * blockDim.y; first < count;
       first += int64_t(gridDim.x) * blockDim.y) {
    const bool is_present = first + threadIdx.y < count;
    f(is_present ? first + threadIdx.y : first, is_present);
  }
}

// One position's classes, a pack at a time.
template <class T>
struct Classes {
  static constexpr int N = ow::pack_size<T>;
  using Pack = ow::Pack<float, N>;
  T *data;
  int64_t count, step;

  OW_DEVICE Classes(const class_rows &t, int64_t position, bool is_wanted)
      : data(ow::element<T>(t.starts, position)), count(is_wanted ? t.classes : 0), step(t.step) {}

  // The first pack may start before class 0, so that the others are aligned.
  template <class F>
  OW_DEVICE void each(F f) const {
    const int early = step == 1 && count ? reinterpret_cast<uintptr_t>(data) / sizeof(T) % N : 0;
    for (int64_t at = int(blockIdx.y * blockDim.x + threadIdx.x) * N - early; at < count;
         at += gridDim.y * blockDim.x * N)
      f(at);
  }

  OW_DEVICE bool has(int64_t at) const { return uint64_t(at) < uint64_t(count); }

  // Classes that it lacks are masked.
  OW_DEVICE Pack load(int64_t at) const {
    if (step == 1 && has(at) && has(at + N - 1)) return ow::load<N>(data + at);
    return ow::make_pack<float, N>(
        [&](int k) { return has(at + k) ? ow::widen(data[(at + k) * step]) : -INFINITY; });
  }

  OW_DEVICE void store(int64_t at, const Pack &pack) const {
    if (step == 1 && has(at)) return ow::store(data + at, pack, count - at);
#pragma unroll
    for (int k = 0; k < N; k++) {
      if (has(at + k)) data[(at + k) * step] = ow::narrow<T>(pack.lane[k]);
    }
  }
};

struct Softmax {
  float peak, total;  // the total is that of exp(x - peak)
};

// What to subtract from logits with this peak. If they are all masked, their total is 0 and not
// NaN.
OW_DEVICE float shift_for(float peak) { return peak == -INFINITY ? 0 : peak; }

// Every thread of the grid must call it.
template <class T>
OW_DEVICE Softmax softmax_of(const Classes<T> &x, const ow::Parts &parts) {
  float peak = -INFINITY;
  double total = 0;  // one thread may add up a whole row
  x.each([&](int64_t at) {
    const auto values = x.load(at);
    const float before = peak;
    for (float value : values.lane) peak = fmaxf(peak, value);
    if (peak != before) total *= ow_exp(before - peak);
    float sum = 0;
    for (float weight : ow_exp(values - shift_for(peak)).lane) sum += weight;
    total += sum;
  });
  const float highest = parts.reduce(ow::block_reduce(peak, ow::Max()), ow::Max());
  const float own = float(total) * ow_exp(peak - shift_for(highest));
  return {highest, parts.reduce(ow::block_reduce(own, ow::Sum()), ow::Sum())};
}

#define OUT_OF_RANGE \
  "cross_entropy: target has a class out of range; supported: 0 to C - 1, or the ignore_index"

OW_DEVICE int64_t checked_target(const ow_tensor &target, int64_t position, int64_t classes,
                                 int64_t ignore_index) {
  const int64_t wanted = *ow::element<int64_t>(target, position);
  const bool is_known = wanted >= 0 && wanted < classes;
  OW_DEVICE_ASSERT(is_known || wanted == ignore_index, OUT_OF_RANGE);
  return wanted;
}

template <class Count>
__global__ void count_kernel(const __grid_constant__ ow_tensor target, int64_t positions,
                             int64_t ignore_index, Count *counted) {
  Count own = 0;
  OW_GRID_STRIDE(k, positions) own += *ow::element<int64_t>(target, k) != ignore_index;
  own = ow::warp_reduce(own, ow::Sum());
  if (threadIdx.x % warpSize == 0) atomicAdd(counted, own);
}

// The number of targets that count, in device memory, if the reduction divides by it.
inline const unsigned long long *divisor_for(ow::Stream &stream, const ow_tensor *target,
                                             int64_t ignore_index, int reduction) {
  if (reduction != REDUCTION_MEAN) return nullptr;
  using Count = unsigned long long;
  Count *counted = stream.zeros<Count>(1);
  const int64_t positions = ow_numel(target);
  if (positions)
    stream.launch(count_kernel<Count>, ow::grid_for(positions), *target, positions, ignore_index,
                  counted);
  return counted;
}

#endif
