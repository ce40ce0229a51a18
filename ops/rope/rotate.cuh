// Gives each thread a pack from both halves of one row.
#ifndef OPS_ROPE_ROTATE_CUH_
#define OPS_ROPE_ROTATE_CUH_

#include "opwright/cuda/custom.cuh"
#include "views.h"

struct Place {
  int64_t batch, head, position, feature;
};

// A tensor of [B, H, S, D], reached N features at a time. With N > 1 they are consecutive.
template <class T, int N>
struct Heads {
  T *data;
  Place stride;
  int64_t half;

  Heads(const ow_tensor &t)
      : data(static_cast<T *>(t.data)),
        stride{t.stride[BATCH], t.stride[HEAD], t.stride[POSITION], t.stride[FEATURE]},
        half(t.shape[FEATURE] / 2) {}

  OW_DEVICE T *address(Place at, bool second) const {
    return data + at.batch * stride.batch + at.head * stride.head + at.position * stride.position +
           (at.feature + second * half) * stride.feature;
  }
  OW_DEVICE auto load(Place at, bool second) const {
    return ow::load<N>(address(at, second), half - at.feature);
  }
  OW_DEVICE void store(Place at, bool second, const ow::Pack<ow::real<T>, N> &pack) const {
    ow::store(address(at, second), pack, half - at.feature);
  }
};

// The forward rotation, or its transpose.
template <class T, int N, bool Transposed>
struct Rotation {
  Heads<T, N> x, cos, sin, out;

  // `a` and `b` are the halves of x there.
  OW_DEVICE void write(Place at, const auto &a, const auto &b) const {
    const auto into_first = b * sin.load(at, Transposed),
               into_second = a * sin.load(at, !Transposed);
    const auto first = a * cos.load(at, false), second = b * cos.load(at, true);
    out.store(at, false, Transposed ? first + into_first : first - into_first);
    out.store(at, true, Transposed ? second - into_second : second + into_second);
  }
};

// Neighbouring threads write neighbouring memory.
template <class T, int N, bool Transposed>
__global__ void rotate_kernel(Rotation<T, N, Transposed> r, Place sizes, bool heads_inside,
                              int64_t count) {
  OW_GRID_STRIDE(k, count) {
    Place at;
    at.batch = k;
    at.feature = ow::take_digit(at.batch, sizes.feature) * N;
    if (heads_inside) at.head = ow::take_digit(at.batch, sizes.head);
    at.position = ow::take_digit(at.batch, sizes.position);
    if (!heads_inside) at.head = ow::take_digit(at.batch, sizes.head);
    r.write(at, r.x.load(at, false), r.x.load(at, true));
  }
}

template <class T, bool Transposed, int N = ow::pack_size<T>>
void rotate(ow::Stream &stream, const ow_tensor &x, const ow_tensor &cos, const ow_tensor &sin,
            const ow_tensor &out) {
  for (const ow_tensor *t : {&x, &cos, &sin, &out}) {
    if (N > 1 && t->stride[FEATURE] != 1) return rotate<T, Transposed, 1>(stream, x, cos, sin, out);
  }
  const Place sizes = {x.shape[BATCH], x.shape[HEAD], x.shape[POSITION],
                       ow_ceil_div(x.shape[FEATURE] / 2, N)};
  const int64_t count = sizes.batch * sizes.head * sizes.position * sizes.feature;
  if (!count) return;
  stream.launch(rotate_kernel<T, N, Transposed>, ow::grid_for(count),
                Rotation<T, N, Transposed>{x, cos, sin, out}, sizes, has_heads_inside(&out), count);
}

#endif
