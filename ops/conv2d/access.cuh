// A layer's elements by pixel and term, so that a convolution is a matrix product for each group.
#ifndef OPS_CONV2D_ACCESS_CUH_
#define OPS_CONV2D_ACCESS_CUH_

#include "layer.h"
#include "opwright/cuda/custom.cuh"

// Divides by multiplying with 2^(63 + shift) / size, rounded up, which is exact below 2^63.
struct Radix {
  int64_t size;
  int shift = 0;
  uint64_t inverse;
  unsigned short_inverse;  // likewise for 2^31

  explicit Radix(int64_t wanted) : size(ow_max_i64(wanted, 1)) {
    while ((size - 1) >> shift) shift++;
    inverse = uint64_t((((unsigned __int128)1 << (63 + shift)) - 1) / size + 1);
    short_inverse = ((inverse - 1) >> 32) + 1;
  }

  // Returns index % size, and leaves index / size.
  OW_DEVICE int64_t take(int64_t &index) const {
    const int64_t whole = index;
    index = uint64_t((unsigned __int128)uint64_t(2 * whole) * inverse >> 64) >> shift;
    return whole - index * size;
  }

  OW_DEVICE int take(int &index) const {
    const int whole = index;
    index = __umulhi(2u * whole, short_inverse) >> shift;
    return whole - index * int(size);
  }
};

struct Pixel {
  int64_t image, y, x;
};

struct Term {
  int64_t input, y, x;
};

template <class T>
struct Access {
  layer l;
  Radix rows{l.axes[0].out}, columns{l.axes[1].out}, down{l.axes[0].taps}, across{l.axes[1].taps};
  Radix inner{is_interleaved(l.x) ? l.inputs : 1};

  __host__ __device__ int64_t pixels() const { return l.images * l.axes[0].out * l.axes[1].out; }
  __host__ __device__ int64_t depth() const { return l.inputs * l.axes[0].taps * l.axes[1].taps; }
  __host__ __device__ static bool is_interleaved(const planes &p) { return p.channel == 1; }

  OW_DEVICE Pixel pixel(auto index) const {
    const int64_t x = columns.take(index), y = rows.take(index);
    return {index, y, x};
  }

  // Neighbouring terms read neighbouring elements of x.
  OW_DEVICE Term term(int64_t index) const {
    const int64_t input = inner.take(index), x = across.take(index), y = down.take(index);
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
