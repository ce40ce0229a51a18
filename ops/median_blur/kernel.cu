// 3 x 3 and 5 x 5 use kernel.c's sorting networks, on a word of pixels at a time. Larger windows
// use Huang's sliding histogram.
#include "histograms.cuh"
#include "opwright/image/stencil.cuh"
#include "opwright/image/window.cuh"
#include "sorting_networks.h"

template <class T, int SIZE>
struct SortingNetworks {
  using Tile = ow::Tile<T, OW_BORDER_REPLICATE>;
  using Keys = ow::Keys<T>;
  static constexpr int ROWS = 16;

  ow::Stencil<T> stencil;
  ow::Planes<T> out;

  // A group stages its own rows with those above and below.
  static constexpr int STAGED_ROWS = ROWS + SIZE - 1;

  OW_DEVICE void stage(const Tile &tile, int group, int column, unsigned *to) const {
    unsigned words[STAGED_ROWS];
    tile.read_column(column).read(group * ROWS, STAGED_ROWS, words);
#pragma unroll
    for (int r = 0; r < STAGED_ROWS; r++) to[r * stencil.staged] = ow::keys_of<T>(words[r]);
  }

  // `middle` is the staged word of the pixels themselves. Their neighbours may straddle two words.
  OW_DEVICE void load_row(Keys *row, const unsigned *middle) const {
#pragma unroll
    for (int k = 0; k < SIZE; k++) {
      const int bytes = (k - SIZE / 2) * stencil.shape.merged * int(sizeof(T));
      const unsigned low = middle[bytes >> 2];
      const bool aligned = sizeof(T) == 4 || k == SIZE / 2;
      row[k] = Keys::of(aligned ? low : __funnelshift_r(low, middle[(bytes + 3) >> 2], bytes * 8));
    }
  }

  OW_DEVICE void walk(const unsigned *middle, ow::PlaneSpot at) const {
    Keys rows[6][5], pair[10], medians[2];
#pragma unroll
    for (int r = 0; r < SIZE - 1; r++) load_row(rows[r], middle + r * stencil.staged);
    start_walk(rows, pair, SIZE);
#pragma unroll 2
    for (int y = 0; y < ROWS && at.y < stencil.shape.height; y += 2, at.y += 2) {
      load_row(rows[SIZE - 1], middle + (y + SIZE - 1) * stencil.staged);
      load_row(rows[SIZE], middle + (y + SIZE) * stencil.staged);
      step_walk(medians, rows, pair, SIZE);
      out.store(stencil.shape, at,
                {ow::pixels_of<T>(medians[0].word()), ow::pixels_of<T>(medians[1].word())});
    }
  }

  OW_DEVICE void operator()(ow::Block block) const {
    const auto tile = ow::open_tile<OW_BORDER_REPLICATE>(stencil, block);
    const auto staged = [&](int group, int column) {
      return stencil.template workspace<unsigned>() + group * STAGED_ROWS * stencil.staged + column;
    };
    tile.each_staged(
        [&](int group, int column) { stage(tile, group, column, staged(group, column)); });
    __syncthreads();
    tile.each_result([&](int group, int column) {
      walk(staged(group, column + stencil.lead), tile.spot(group * ROWS, column));
    });
  }

  static void run(ow::Passes &passes, ow::Planes<const T> x, ow::PlaneShape shape,
                  ow::Planes<T> out) {
    constexpr int RADIUS = SIZE / 2;
    const auto stencil = ow::Stencil<T>::of(x, shape, {RADIUS, RADIUS, RADIUS, RADIUS}, ROWS);
    const size_t staged = stencil.groups * STAGED_ROWS * stencil.staged * sizeof(unsigned);
    ow::run_tiles(passes, SortingNetworks{stencil, out}, staged);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int64_t ksize, ow::Images<T> out) {
  if (ksize == 1) return ow::copy_rectangle(passes, x, 0, 0, out);
  const auto shape = ow::PlaneShape::of(x, out);
  const auto from = ow::Planes<const T>::of(x, shape);
  const auto to = ow::Planes<T>::of(out, shape);
  if (ksize == 3) {
    SortingNetworks<T, 3>::run(passes, from, shape, to);
  } else if (ksize == 5) {
    SortingNetworks<T, 5>::run(passes, from, shape, to);
  } else if constexpr (sizeof(T) == 1) {
    const HuangHistograms pass = {from, to, shape, int(ksize), std::max(32, int(ksize))};
    passes.run(pass, pass.items(), HuangHistograms::SHARED_BYTES);
  }
}
