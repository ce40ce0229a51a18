// A layer's elements by pixel and term, so that a convolution is a matrix product for each group.
#ifndef OPS_CONV2D_ACCESS_CUH_
#define OPS_CONV2D_ACCESS_CUH_

#include "layer.h"
#include "opwright/cuda/custom.cuh"

struct Pixel {
  int64_t image, y, x;
};

struct Term {
  int64_t input, y, x;
};

template <class T>
struct Access {
  layer l;

  __host__ __device__ int64_t pixels() const { return l.images * l.axes[0].out * l.axes[1].out; }
  __host__ __device__ int64_t depth() const { return l.inputs * l.axes[0].taps * l.axes[1].taps; }
  __host__ __device__ static bool is_interleaved(const planes &p) { return p.channel == 1; }

  OW_DEVICE Pixel pixel(int64_t index) const {
    const int64_t x = ow::take_digit(index, l.axes[1].out),
                  y = ow::take_digit(index, l.axes[0].out);
    return {index, y, x};
  }

  // Neighbouring terms read neighbouring elements of x.
  OW_DEVICE Term term(int64_t index) const {
    const int64_t input = is_interleaved(l.x) ? ow::take_digit(index, l.inputs) : 0;
    const int64_t x = ow::take_digit(index, l.axes[1].taps),
                  y = ow::take_digit(index, l.axes[0].taps);
    return {input + index, y, x};
  }

  OW_DEVICE static T *element(const planes &p, int64_t channel, Pixel at) {
    return static_cast<T *>(p.data) + at.image * p.image + channel * p.channel + at.y * p.step[0] +
           at.x * p.step[1];
  }

  // The position that a tap reads along axis `d`.
  OW_DEVICE int64_t position(int d, int64_t out, int64_t tap) const {
    const axis &a = l.axes[d];
    return out * a.stride + (l.flipped ? a.taps - 1 - tap : tap) * a.dilation - a.padding;
  }

  // Null in the padding.
  OW_DEVICE const T *x_at(int64_t group, Pixel p, Term t) const {
    const Pixel at = {p.image, position(0, p.y, t.y), position(1, p.x, t.x)};
    const bool inside = at.y >= 0 && at.y < l.axes[0].in && at.x >= 0 && at.x < l.axes[1].in;
    return inside ? element(l.x, group * l.inputs + t.input, at) : nullptr;
  }

  OW_DEVICE float x(int64_t group, Pixel p, Term t) const {
    const T *at = x_at(group, p, t);
    return at ? ow::widen(*at) : 0;
  }

  OW_DEVICE T &y(int64_t group, int64_t output, Pixel p) const {
    return *element(l.y, group * l.outputs + output, p);
  }

  OW_DEVICE T &w(int64_t group, int64_t output, Term t) const {
    return static_cast<T *>(l.w.data)[group * l.w.group + output * l.w.output +
                                      t.input * l.w.input + t.y * l.w.step[0] + t.x * l.w.step[1]];
  }

  OW_DEVICE T &bias(int64_t group, int64_t output) const {
    return static_cast<T *>(l.bias)[(group * l.outputs + output) * l.bias_step];
  }
};

#endif
