// A direct correlation from shared memory, with the CPU's order of sums. A thread takes a column of
// words.
#ifndef OPS_FILTER2D_CORRELATE_CUH_
#define OPS_FILTER2D_CORRELATE_CUH_

#include "ops/stencil/patch.cuh"
#include "window.h"

// `Weights` is whatever gives a float for an index.
template <class T, class Weights>
struct Correlate {
  static constexpr int ROWS = 4, PER_WORD = ow::per_word<T>;
  using Word = ow::Packed<T, PER_WORD>;

  ow::Stencil<T> stencil;
  ow::Planes<T> out;
  window place;
  Weights weights;

  OW_DEVICE void sum_column(Patch<T> patch, ow::PlaneSpot spot) const {
    float sums[ROWS][PER_WORD];
#pragma unroll
    for (int k = 0; k < ROWS * PER_WORD; k++) sums[k / PER_WORD][k % PER_WORD] = place.delta;
    for (int row = 0; row < place.height; row++) {
#pragma unroll 1
      for (int column = 0; column < place.width; column++) {
        const float weight = weights[row * place.width + column];
        if (weight == 0) continue;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
          const Word pixels = {{patch.at(r + row - place.above, column - place.left)}};
#pragma unroll
          for (int k = 0; k < PER_WORD; k++) sums[r][k] = fmaf(pixels[k], weight, sums[r][k]);
        }
      }
    }
    unsigned words[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      words[r] = Word::of([&](int k) {
                   if constexpr (std::is_integral_v<T>)
                     return min(max(__float2int_rn(sums[r][k]), 0), 255);
                   else return sums[r][k];
                 }).words[0];
    }
    out.store(stencil.shape, spot, words);
  }

  OW_DEVICE void operator()(ow::Block block) const {
    for_each_patch(stencil, block, place.border,
                   [&](Patch<T> patch, ow::PlaneSpot spot) { sum_column(patch, spot); });
  }
};

template <class T, class Weights>
void correlate(ow::Passes &passes, ow::Images<const T> x, window w, Weights weights,
               ow::Images<T> out) {
  using Pass = Correlate<T, Weights>;
  const auto shape = ow::PlaneShape::of(x, out);
  const ow::Reach reach = {w.above, w.height - 1 - w.above, w.left, w.width - 1 - w.left};
  const auto stencil =
      ow::Stencil<T>::of(ow::Planes<const T>::of(x, shape), shape, reach, Pass::ROWS);
  run_patches(passes, Pass{stencil, ow::Planes<T>::of(out, shape), w, weights});
}

#endif
