// Bilinear interpolation between four pixels, in one pass and without tables. The arithmetic is
// that of lerp_fixed.h, lerp_float.h and halve.h.
#ifndef OPS_RESIZE_LINEAR_CUH_
#define OPS_RESIZE_LINEAR_CUH_

#include "opwright/image/resample/quads.cuh"
#include "positions.h"

// A weight has as many fraction bits as a pixel has bits, and only the result is rounded.
template <class T>
struct Lerp {
  using Wide = uint32_t;
  using Total = std::conditional_t<sizeof(T) == 1, uint32_t, uint64_t>;
  static constexpr int BITS = 8 * sizeof(T);
  static constexpr Wide ONE = 1 << BITS;

  OW_KERNEL Wide weight_of(double fraction) { return Wide(rint(fraction * ONE)); }
  OW_KERNEL Wide stretch(T a, T b, Wide weight, bool) { return a * (ONE - weight) + b * weight; }
  OW_KERNEL T mix(Wide a, Wide b, Wide weight) {
    const Total half = Total(ONE) * ONE / 2;
    return (Total(a) * (ONE - weight) + Total(b) * weight + half) >> 2 * BITS;
  }
};

template <>
struct Lerp<float> {
  using Wide = float;

  OW_KERNEL float weight_of(double fraction) { return fraction; }
  OW_KERNEL float mix(float a, float b, float weight) { return a * (1 - weight) + b * weight; }
  OW_KERNEL float stretch(float a, float b, float weight, bool is_last) {
    return is_last ? a : mix(a, b, weight);
  }
};

// `down` and `across` come from linear_step. HALVES is for floats, whose mean rounds differently.
template <class T, bool HALVES>
struct BilinearPass {
  ow::Images<const T> x;
  double down, across;
  Quads<T> out;

  OW_DEVICE void operator()(ow::Block block) const {
    using L = Lerp<T>;
    constexpr bool FLOATING = std::is_same_v<T, float>;
    struct Column {
      const T *left;  // in row 0
      typename L::Wide weight;
      bool is_last;
    };
    OW_PASS_STRIDE(index, block, out.count()) {
      const Quad q = out[index];
      const auto columns = ow::make_pack<Column, QUAD>([&](int k) {
        const auto [column, channel] = out.place(q, k);
        const double position = fmax(linear_position(across, column, FLOATING), 0.0);
        const int left = int(position);
        return Column{&x({q.n, 0, left}, channel), L::weight_of(position - left),
                      left == x.width - 1};
      });
      for (int y = q.top; y < q.bottom; y++) {
        const double position = linear_position(down, y, FLOATING), whole = floor(position);
        const int64_t above = max(int(whole), 0) * x.row_step;
        const int64_t below = min(int(whole) + 1, int(x.height) - 1) * x.row_step;
        const auto weight = L::weight_of(position - whole);
        out.store(q, y, [&](int k) -> T {
          const Column c = columns.lane[k];
          const T *right = c.is_last ? c.left : c.left + x.pixel_step;
          const T above_left = __ldg(c.left + above), above_right = __ldg(right + above);
          const T below_left = __ldg(c.left + below), below_right = __ldg(right + below);
          if (HALVES) return ((above_left + below_left) + (above_right + below_right)) * 0.25f;
          return L::mix(L::stretch(above_left, above_right, c.weight, c.is_last),
                        L::stretch(below_left, below_right, c.weight, c.is_last), weight);
        });
      }
    }
  }
};

template <class T>
void resize_linear(ow::Passes &passes, ow::Images<const T> x, ow::Images<T> out) {
  const bool halves = x.height == 2 * out.height && x.width == 2 * out.width;
  const double down = linear_step(x.height, out.height), across = linear_step(x.width, out.width);
  const auto quads = Quads<T>::of(out, is_interleaved(out), 4);
  if (halves)
    passes.run(BilinearPass<T, std::is_same_v<T, float>>{x, down, across, quads}, quads.count());
  else passes.run(BilinearPass<T, false>{x, down, across, quads}, quads.count());
}

#endif
