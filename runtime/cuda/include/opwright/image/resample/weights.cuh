// The antialiasing weights, which one pass computes for both axes, and the sums that use them.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_WEIGHTS_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_WEIGHTS_CUH_

#include "opwright/cuda/image.cuh"
#include "opwright/image/resample/filters.h"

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

// The weights of four pixels that begin at a multiple of four, each as high * 2^16 + low.
struct alignas(16) FourTaps {
  int lows[2], highs;
};

// Tables hold one tap of every output pixel after another, so neighbouring threads read
// neighbouring entries. The largest has fewer than 2^20.
template <class W>
struct Axis {
  static constexpr bool IS_FIXED = std::is_integral_v<W>;
  filter f;
  int first, length;  // of the wanted output pixels; none for a side that keeps its length
  int origin;         // the start of the side's span, from which windows are counted
  int widest;         // no window is wider
  bool in_fours;      // whether the weights are FourTaps, as the horizontal pass has them for uint8
  window *windows;
  double *responses;
  W *weights;

  static Axis of(int interpolation, ow_side side, bool is_across) {
    const filter f = filter_for(interpolation, side);
    return {f,
            side.first,
            keeps_length(side) ? 0 : side.count,
            span_of(interpolation, side).first,
            2 * int(f.radius) + 2,
            is_across && IS_FIXED};
  }

  // In doubles: the size of the weights, and of all the tables. Both are even, to align FourTaps.
  int64_t weights_room() const {
    return length * int64_t(in_fours ? (widest + 6) / 4 * 2 : widest);
  }
  int64_t room() const { return ow_round_up(weights_room() + length * (1 + int64_t(widest)), 2); }

  void place_at(double *memory) {
    static_assert(sizeof(window) == sizeof(double));
    weights = reinterpret_cast<W *>(memory);
    responses = memory + weights_room();
    windows = reinterpret_cast<window *>(responses + length * widest);
  }

  OW_DEVICE FourTaps &four_taps(int i, int group) const {
    return reinterpret_cast<FourTaps *>(weights)[group * length + i];
  }

  OW_DEVICE W weight(int i, int tap) const { return __ldg(weights + tap * length + i); }
};

// `weight_of(k)` is the weight of tap `k`, and the group begins at tap `first`.
template <class WeightOf>
OW_KERNEL FourTaps split_four(int first, int count, WeightOf weight_of) {
  FourTaps taps = {};
#pragma unroll
  for (int e = 0; e < 4; e++) {
    const unsigned weight =
        first + e >= 0 && first + e < count ? fixed_weight(weight_of(first + e)) : 0;
    taps.lows[e / 2] |= (weight & 0xffff) << e % 2 * 16;
    taps.highs |= ((weight + 0x8000) >> 16 & 0xff) << e * 8;
  }
  return taps;
}

// A block takes 2^`shift` output pixels, and the threads of a pixel share its taps. The first
// `blocks_down` blocks serve `down`.
template <class W>
struct WeightsPass {
  static constexpr int THREADS = 256;
  static constexpr bool IN_SHARED = true;
  Axis<W> down, across;
  int shift, blocks_down, blocks;

  OW_DEVICE void operator()(ow::Block block) const {
    const int own = threadIdx.x >> shift, sharing = THREADS >> shift;
    OW_BLOCK_STRIDE(b, block, blocks) {
      Axis<W> axis = down;
      if (b >= blocks_down) axis = across;
      const int i =
          ((b < blocks_down ? b : b - blocks_down) << shift) + (threadIdx.x & ((1 << shift) - 1));
      const window w = i < axis.length ? window_of(axis.f, axis.first + i) : window{};
      for (int k = own; k < w.count; k += sharing) {
        axis.responses[k * axis.length + i] =
            filter_at(axis.f, distance_of(axis.f, axis.first + i, w.first + k));
      }
      __syncthreads();
      if (own >= w.count) continue;
      if (own == 0) axis.windows[i] = {w.first - axis.origin, w.count};
      // The order of this sum is part of the result, so each thread takes all of it.
      double sum = 0;
#pragma unroll 8
      for (int k = 0; k < w.count; k++) sum += axis.responses[k * axis.length + i];
      const auto weight_of = [&](int k) { return axis.responses[k * axis.length + i] / sum; };
      if (axis.IS_FIXED && axis.in_fours) {
        const int skipped = (w.first - axis.origin) % 4;
        for (int g = own; 4 * g - skipped < w.count; g += sharing) {
          axis.four_taps(i, g) = split_four(4 * g - skipped, w.count, weight_of);
        }
        continue;
      }
      for (int k = own; k < w.count; k += sharing) {
        axis.weights[k * axis.length + i] =
            axis.IS_FIXED ? fixed_weight(weight_of(k)) : weight_of(k);
      }
    }
  }
};

template <class W>
void weights_pass(ow::Passes &passes, Axis<W> &down, Axis<W> &across) {
  double *memory = passes.scratch<double>(down.room() + across.room());
  down.place_at(memory);
  across.place_at(memory + down.room());
  int shift = 3;
  while (WeightsPass<W>::THREADS >> (shift + 1) >= std::max(down.widest, across.widest)) shift++;
  const int blocks_down = ow_ceil_div(down.length, 1 << shift);
  const int blocks = blocks_down + ow_ceil_div(across.length, 1 << shift);
  passes.run_blocks(WeightsPass<W>{down, across, shift, blocks_down, blocks}, blocks);
}

#endif
