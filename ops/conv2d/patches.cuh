// The patches of x as an operand for the tensor cores, which is never in memory. A run is eight
// channels of one pixel, and the terms of a patch are its taps' runs in turn.
#ifndef OPS_CONV2D_PATCHES_CUH_
#define OPS_CONV2D_PATCHES_CUH_

#include <algorithm>

#include "access.cuh"
#include "opwright/cuda/tensor_gemm.cuh"

constexpr int RUN = ow::run_length;

template <class T>
bool has_runs(const void *data, std::initializer_list<int64_t> steps) {
  bool is_aligned = ow::is_aligned<RUN>(static_cast<const T *>(data));
  for (const int64_t step : steps) is_aligned &= step % RUN == 0;
  return is_aligned;
}

// Readers count pixels, terms and places within an image in 32 bits.
constexpr int64_t MOST = 1 << 30;

inline bool fits_tensor_cores(const layer &l) {
  const axis &down = l.axes[0], &across = l.axes[1];
  bool fits = l.images * down.out * across.out < MOST && down.in * across.in * RUN < MOST &&
              (l.inputs + RUN) * down.taps * across.taps < MOST;
  for (const axis &a : l.axes)
    fits &= a.out * a.stride + a.taps * a.dilation + ow_abs_i64(a.padding) < MOST;
  return fits;
}

// x as [images, groups, runs, height, width] runs, so that a planar x is read and written in order.
template <class T>
struct RunsOfX {
  layer l;
  int64_t runs;

  OW_DEVICE ow::Run operator()(int64_t index) const {
    const int64_t x = ow::take_digit(index, l.axes[1].in), y = ow::take_digit(index, l.axes[0].in);
    const int64_t first = ow::take_digit(index, runs) * RUN,
                  group = ow::take_digit(index, l.groups);
    const T *from = Access<T>::element(l.x, group * l.inputs + first, {index, y, x});
    return ow::make_pack<float, RUN>(
        [&](int e) { return first + e < l.inputs ? ow::widen(from[e * l.x.channel]) : 0; });
  }
};

template <class T>
struct Patches {
  Access<T> at;
  Radix runs;  // of one pixel in one group
  const T *data;
  int64_t image, group;
  int run = RUN, step[2];

  Patches(ow::Stream &stream, const layer &l)
      : at{l},
        runs(ow_ceil_div(l.inputs, RUN)),
        data(static_cast<const T *>(l.x.data)),
        image(l.x.image),
        group(l.inputs),
        step{int(l.x.step[0]), int(l.x.step[1])} {
    if (l.x.channel == 1 && std::equal(step, step + 2, l.x.step) &&
        has_runs<T>(data, {image, group, step[0], step[1]}))
      return;
    step[1] = RUN, step[0] = l.axes[1].in * RUN, run = l.axes[0].in * step[0];
    group = ow_ceil_div(l.inputs, RUN) * run, image = l.groups * group;
    data = ow::pack<T>(stream, RunsOfX<T>{l, runs.size}, l.images * image / RUN);
  }

  // With the inputs rounded up to whole runs.
  __host__ __device__ int64_t depth() const {
    return at.l.inputs ? runs.size * RUN * at.l.axes[0].taps * at.l.axes[1].taps : 0;
  }

  // The first of the run at this depth.
  OW_DEVICE Term term(unsigned depth) const {
    int y = depth / RUN;
    const int input = runs.take(y) * RUN, x = at.across.take(y);
    return {input, y, x};
  }

  // A pixel's or a term's part in the position and the address of a run.
  struct Part {
    int y, x;
    int64_t offset;
  };

  OW_DEVICE Part part(int y, int x, int64_t rest) const {
    return {y, x, rest + int64_t(y) * step[0] + int64_t(x) * step[1]};
  }

  OW_DEVICE Part of_pixel(int index) const {
    const Pixel p = at.pixel(index);
    return part(p.y * at.l.axes[0].stride, p.x * at.l.axes[1].stride, p.image * image);
  }

  OW_DEVICE Part of_term(int depth) const {
    const Term t = term(depth);
    return part(at.position(0, 0, t.y), at.position(1, 0, t.x),
                unsigned(t.input) / RUN * int64_t(run));
  }

  // Zeros in the padding, and unless it `exists`.
  OW_DEVICE void copy(uint4 *to, const T *of_group, Part pixel, Part term, bool exists) const {
    const bool is_inside = unsigned(pixel.y + term.y) < unsigned(at.l.axes[0].in) &&
                           unsigned(pixel.x + term.x) < unsigned(at.l.axes[1].in);
    ow::copy_async(to, of_group + pixel.offset + term.offset, exists && is_inside ? 16 : 0);
  }
};

#endif
