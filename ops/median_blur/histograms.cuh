// Large windows of bytes (Huang, 1979). A thread goes down a column with the histogram of its own
// window, so a pixel costs one row in and one row out, and the median moves by a few levels.
#ifndef OPS_MEDIAN_BLUR_HISTOGRAMS_CUH_
#define OPS_MEDIAN_BLUR_HISTOGRAMS_CUH_

#include "opwright/image/border.h"
#include "opwright/image/stencil/planes.cuh"

struct HuangHistograms {
  // Two 16-bit counts share a word, and a thread's words are all in one bank.
  static constexpr int THREADS = 64, BLOCKS = 4, WORDS = 128;
  static constexpr size_t SHARED_BYTES = THREADS * WORDS * sizeof(unsigned);

  ow::Planes<const uint8_t> x;
  ow::Planes<uint8_t> out;
  ow::PlaneShape shape;
  int size, rows;  // of the result, for each thread

  __host__ __device__ int runs() const { return (shape.height + rows - 1) / rows; }
  __host__ __device__ int64_t items() const {
    return shape.count * shape.planes * runs() * shape.length();
  }

  OW_DEVICE void operator()(ow::Block block) const {
    unsigned *words = ow::dynamic_shared<unsigned>() + threadIdx.x;
    const auto count_of = [&](int level) {
      return int(words[level / 2 * THREADS] >> level % 2 * 16 & 0xffff);
    };
    const int radius = size / 2, rank = size * size / 2;
    OW_PASS_STRIDE(index, block, items()) {
      int64_t n = index;
      const int element = ow::take_digit(n, shape.length()), top = ow::take_digit(n, runs()) * rows;
      const int plane = ow::take_digit(n, shape.planes), pixel = shape.pixel_of(element);
      const int channel = element - pixel * shape.merged;
      int median = 128, below = 0;
      const auto count_row = [&](int y, int sign) {
        const uint8_t *row =
            x.data +
            x.offset({n, plane, ow_border_index(y, shape.height, OW_BORDER_REPLICATE), channel});
#pragma unroll 4
        for (int k = pixel - radius; k <= pixel + radius; k++) {
          const int at = ow_border_index(k, shape.width, OW_BORDER_REPLICATE) * shape.merged;
          const int level = __ldg(row + at * x.element_step);
          // No other thread is here; an atomic is one instruction, which nothing waits for.
          atomicAdd(&words[level / 2 * THREADS], unsigned(sign) << level % 2 * 16);
          if (level < median) below += sign;
        }
      };
      for (int k = 0; k < WORDS; k++) words[k * THREADS] = 0;
      for (int y = top - radius; y < top + radius; y++) count_row(y, 1);
      for (int y = top; y < min(top + rows, shape.height); y++) {
        count_row(y + radius, 1);
        while (below > rank) below -= count_of(--median);
        while (below + count_of(median) <= rank) below += count_of(median++);
        out.data[out.offset({n, plane, y, element})] = median;
        count_row(y - radius, -1);
      }
    }
  }
};

#endif
