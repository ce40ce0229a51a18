// The means of a box, in two passes of sliding sums. A thread's run is at least as long as the
// window, so the cost of a pixel is bounded, whatever the window.
#ifndef OPS_BOX_BLUR_MEANS_CUH_
#define OPS_BOX_BLUR_MEANS_CUH_

#include "ops/stencil/patch.cuh"
#include "rounding.h"

// A thread slides a word of columns down a run of rows.
struct ColumnSums {
  ow::Planes<const uint8_t> x;
  ow::Planes<uint16_t> sums;
  ow::PlaneShape shape;
  ow_border border;
  int size, run;

  __host__ __device__ int words() const { return (shape.length() + 3) / 4; }
  __host__ __device__ int runs() const { return (shape.height + run - 1) / run; }
  __host__ __device__ int64_t items() const {
    return shape.count * shape.planes * runs() * words();
  }

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, items()) {
      int64_t n = index;
      const int element = ow::take_digit(n, words()) * 4, top = ow::take_digit(n, runs()) * run;
      const int plane = ow::take_digit(n, shape.planes), below = (size - 1) / 2;
      unsigned first = 0, second = 0;  // two sums each
      const auto add_row = [&](int y, int sign) {
        const unsigned word = bordered_word(x, shape, {n, plane, y, element}, border);
        first += sign * __byte_perm(word, 0, 0x4140), second += sign * __byte_perm(word, 0, 0x4342);
      };
      for (int y = top - size / 2; y < top + below; y++) add_row(y, 1);
      for (int y = top; y < min(top + run, shape.height); y++) {
        add_row(y + below, 1);
        ow::Packed<uint16_t, 4>{{first, second}}.store(sums.data +
                                                       sums.offset({n, plane, y, element}));
        add_row(y - size / 2, -1);
      }
    }
  }
};

// A thread slides one channel along a run of pixels, and calls finish(spot, mean) for each.
template <class Finish>
struct RowMeans {
  static constexpr bool IN_SHARED = true;
  ow::Planes<const uint16_t> sums;
  ow::PlaneShape shape;
  ow_border border;
  int size, run;
  rounding division;
  Finish finish;

  __host__ __device__ int runs() const { return (shape.width + run - 1) / run; }
  __host__ __device__ int64_t items() const {
    return shape.count * shape.planes * shape.height * runs() * shape.merged;
  }

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, items()) {
      int64_t n = index;
      const int channel = ow::take_digit(n, shape.merged), left = ow::take_digit(n, runs()) * run;
      const int y = ow::take_digit(n, shape.height), plane = ow::take_digit(n, shape.planes);
      const uint16_t *row = sums.data + sums.offset({n, plane, y, channel});
      const auto column = [&](int pixel) {
        const int source = ow_border_index(pixel, shape.width, border);
        return source < 0 ? 0 : int(row[source * shape.merged]);
      };
      const int ahead = (size - 1) / 2;
      int sum = 0;
      for (int pixel = left - size / 2; pixel < left + ahead; pixel++) sum += column(pixel);
      for (int pixel = left; pixel < min(left + run, shape.width); pixel++) {
        sum += column(pixel + ahead);
        const int mean = __float2int_rn((float(sum) + division.bias) * division.scale);
        // Two white pixels round up to 256.
        finish({n, plane, y, pixel * shape.merged + channel}, min(mean, 255));
        sum -= column(pixel - size / 2);
      }
    }
  }
};

template <class Finish>
void run_box(ow::Passes &passes, ow::Planes<const uint8_t> x, ow::PlaneShape shape, int height,
             int width, ow_border border, Finish finish) {
  constexpr int SHORTEST_RUN = 16;
  const auto sums = ow::Planes<uint16_t>::scratch(passes, shape);
  const ColumnSums down = {x, sums, shape, border, height, std::max(height, SHORTEST_RUN)};
  const RowMeans<Finish> across = {sums.read_only(),
                                   shape,
                                   border,
                                   width,
                                   std::max(width, SHORTEST_RUN),
                                   rounding_of(height * width),
                                   finish};
  passes.run(down, down.items());
  passes.run(across, across.items());
}

#endif
