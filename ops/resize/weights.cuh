// The antialiasing weights, which one launch computes for both axes, and the sums that use them.
#ifndef OPS_RESIZE_WEIGHTS_CUH_
#define OPS_RESIZE_WEIGHTS_CUH_

#include "filters.h"
#include "opwright/cuda/image.cuh"

// Pillow's arithmetic: fixed point for uint8, else double, in order and without FMA.
template <class T>
using Weight = std::conditional_t<sizeof(T) == 1, int32_t, double>;

template <class T>
OW_KERNEL T round_sum(Weight<T> sum) {
  if constexpr (sizeof(T) == 1) {
    return min(max((sum + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS, 0), UINT8_MAX);
  } else if constexpr (sizeof(T) == 2) {
    return min(max(int(sum + 0.5), 0), UINT16_MAX);
  } else {
    return float(sum);
  }
}

// Tables hold one tap of every output pixel after another, so neighbouring threads read
// neighbouring entries. The largest has fewer than 2^20.
template <class T>
struct Axis {
  filter f;
  int length;  // of the result; 0 for a side that keeps its length, whose pass Pillow leaves out
  int widest;  // no window is wider
  window *windows;
  double *responses;
  Weight<T> *weights;

  static Axis of(int interpolation, int length, int new_length) {
    const filter f = filter_for(interpolation, length, new_length);
    return {f, length == new_length ? 0 : new_length, 2 * int(f.radius) + 2};
  }

  // The size of the tables, in doubles.
  int64_t room() const { return length * (1 + 2 * int64_t(widest)); }

  void place_at(double *memory) {
    static_assert(sizeof(window) == sizeof(double));
    windows = reinterpret_cast<window *>(memory);
    responses = memory + length;
    weights = reinterpret_cast<Weight<T> *>(responses + length * widest);
  }

  OW_DEVICE Weight<T> weight(int i, int tap) const { return __ldg(weights + tap * length + i); }
};

// threadIdx.x picks the output pixel, and the threads along y share its taps. The first
// `blocks_down` blocks serve `down`.
template <class T>
__global__ void weigh(Axis<T> down, Axis<T> across, unsigned blocks_down) {
  const bool is_down = blockIdx.x < blocks_down;
  const Axis<T> axis = is_down ? down : across;
  const int i = (blockIdx.x - (is_down ? 0 : blocks_down)) * blockDim.x + threadIdx.x;
  const window w = i < axis.length ? window_of(axis.f, i) : window{};
  for (int k = threadIdx.y; k < w.count; k += blockDim.y) {
    axis.responses[k * axis.length + i] = response(axis.f, distance_of(axis.f, i, w.first + k));
  }
  __syncthreads();
  if (int(threadIdx.y) >= w.count) return;
  if (threadIdx.y == 0) axis.windows[i] = w;
  // The order of this sum is part of the result, so each thread takes all of it.
  double sum = 0;
#pragma unroll 8
  for (int k = 0; k < w.count; k++) sum += axis.responses[k * axis.length + i];
  for (int k = threadIdx.y; k < w.count; k += blockDim.y) {
    const double weight = axis.responses[k * axis.length + i] / sum;
    axis.weights[k * axis.length + i] = sizeof(T) == 1 ? fixed_weight(weight) : weight;
  }
}

template <class T>
void weigh_axes(ow::Stream &stream, Axis<T> &down, Axis<T> &across) {
  double *memory = stream.scratch<double>(down.room() + across.room());
  down.place_at(memory);
  across.place_at(memory + down.room());
  const int sharing = ow_min_i64(ow_max_i64(down.widest, across.widest), 32);
  const dim3 threads(256 / sharing, sharing);
  const unsigned blocks_down = ow_ceil_div(down.length, threads.x);
  const dim3 blocks(blocks_down + ow_ceil_div(across.length, threads.x));
  stream.launch(weigh<T>, {blocks, threads}, down, across, blocks_down);
}

#endif
