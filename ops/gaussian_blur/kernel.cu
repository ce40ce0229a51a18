// The separable convolution of kernel.c, in one launch: the vertical sums read global memory, and
// the horizontal ones read those from shared memory.
#include "opwright/image/stencil.cuh"
#include "sums.cuh"
#include "weights.h"

// The weights by distance from the centre: N down, then N across.
template <class T, int N>
struct Weights {
  Weight<T> at[2 * N];

  static Weights of(const kernel_1d &down, const kernel_1d &across) {
    Weights weights = {};
    for (int j = 0; j < N && j <= down.radius; j++) weights.at[j] = down.at[j];
    for (int j = 0; j < N && j <= across.radius; j++) weights.at[N + j] = across.at[j];
    return weights;
  }
};

// A pass carries FEW weights for each axis. More come by a pass of their own, since each thread of
// a list copies its pass.
constexpr int FEW = 8, ALL = MOST_RADIUS + 1;
// Shared memory has all the weights, and then the sums.
constexpr int WEIGHT_CELLS = 2 * ALL / 4;

template <class T>
struct UploadWeights {
  static constexpr int THREADS = 2 * ALL;
  Weights<T, ALL> weights;
  Weight<T> *to;
  OW_DEVICE void operator()(ow::Block) const { to[threadIdx.x] = weights.at[threadIdx.x]; }
};

// Rows come this many at a time. Without a loop for TALL windows, integers need fewer registers.
constexpr int SLIDE = 3;

template <class T, bool TALL>
struct Blur {
  using Tile = ow::Tile<T, OW_BORDER_REFLECT101>;
  static constexpr int PER_WORD = ow::per_word<T>, CELLS = Cells<T>::COUNT;

  ow::Stencil<T> stencil;
  ow::Planes<T> out;
  Weights<T, FEW> few;
  const Weight<T> *all;  // or NULL

  // Cells are sorted by the element's place in its word, so a warp's are neighbours.
  OW_DEVICE Cell *cells_at(int group, int column, int element) const {
    const int shelf = (group * PER_WORD + unsigned(element) % PER_WORD) * CELLS;
    return stencil.template workspace<Cell>() + WEIGHT_CELLS + shelf * stencil.staged + column +
           unsigned(element) / PER_WORD;
  }

  // Two windows of rows slide away from the centre.
  OW_DEVICE void down(const Tile &tile, int group, int column, const Weight<T> *weights) const {
    const int radius = stencil.reach.above, top = group * ROWS + radius;
    const auto source = tile.read_column(column);
    unsigned middle[ROWS];
    source.read(top, ROWS, middle);
    Widened<T> sums[ROWS], rising[ROWS + SLIDE], falling[ROWS + SLIDE];
    for (int done = 0; done == 0 || (TALL && done < radius); done += SLIDE) {
      unsigned above[SLIDE], below[SLIDE];
      source.read(top - done - 1, radius - done, above, -1);
      source.read(top + done + ROWS, radius - done, below);
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        falling[r] = done ? falling[r + SLIDE] : widened<T>(middle[r]);
        rising[r] = done ? rising[r + SLIDE] : widened<T>(middle[ROWS - 1 - r]);
        if (!done) sums[r] = falling[r] * weights[0];
      }
#pragma unroll
      for (int j = 1; j <= SLIDE; j++) {
        rising[ROWS - 1 + j] = widened<T>(above[j - 1]);
        falling[ROWS - 1 + j] = widened<T>(below[j - 1]);
        if (done + j > radius) continue;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
          sums[r] =
              add_down<T>(rising[ROWS - 1 - r + j] + falling[r + j], weights[done + j], sums[r]);
      }
    }
#pragma unroll
    for (int k = 0; k < PER_WORD; k++) {
      const auto cells = Cells<T>::of(sums, k);
#pragma unroll
      for (int c = 0; c < CELLS; c++)
        cells_at(group, column, k)[c * stencil.staged] = cells.cell[c];
    }
  }

  OW_DEVICE void across(const Tile &tile, int group, int column, const Weight<T> *weights) const {
    const auto tap = [&](int k, int distance) {
      const auto *from =
          cells_at(group, column, stencil.lead * PER_WORD + k + distance * stencil.shape.merged);
      Cells<T> cells;
#pragma unroll
      for (int c = 0; c < CELLS; c++) cells.cell[c] = from[c * stencil.staged];
      return cells;
    };
    Totals<T> totals[PER_WORD];
#pragma unroll
    for (int k = 0; k < PER_WORD; k++) totals[k].start(tap(k, 0), weights[0]);
#pragma unroll 1
    for (int j = 1; j <= stencil.reach.left; j++) {
#pragma unroll
      for (int k = 0; k < PER_WORD; k++) totals[k].add(tap(k, -j), tap(k, j), weights[j]);
    }
    unsigned words[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) words[r] = word_of<T>(totals, r);
    out.store(stencil.shape, tile.spot(group * ROWS, column), words);
  }

  OW_DEVICE void operator()(ow::Block block) const {
    Weight<T> *weights = stencil.template workspace<Weight<T>>();
    if (all) {
      weights[threadIdx.x] = all[threadIdx.x];
    } else if (threadIdx.x == stencil.THREADS - 1) {
#pragma unroll
      for (int j = 0; j < FEW; j++) weights[j] = few.at[j], weights[ALL + j] = few.at[FEW + j];
    }
    const auto tile = ow::open_tile<OW_BORDER_REFLECT101>(stencil, block);
    tile.each_staged([&](int group, int column) { down(tile, group, column, weights); });
    __syncthreads();
    tile.each_result([&](int group, int column) { across(tile, group, column, weights + ALL); });
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints ksize, ow_floats sigma,
             ow::Images<T> out) {
  static_assert(ow::Stencil<T>::THREADS == 2 * ALL, "each thread fetches one weight");
  kernel_1d down, across;
  gaussian_kernel(&down, DOWN, x.height, ksize, sigma, sizeof(T));
  gaussian_kernel(&across, ACROSS, x.width, ksize, sigma, sizeof(T));
  Weight<T> *all = nullptr;
  if (std::max(down.radius, across.radius) >= FEW) {
    all = passes.scratch<Weight<T>>(2 * ALL);
    passes.run_blocks(UploadWeights<T>{Weights<T, ALL>::of(down, across), all}, 1);
  }
  const auto shape = ow::PlaneShape::of(x, out);
  const auto stencil =
      ow::Stencil<T>::of(ow::Planes<const T>::of(x, shape), shape,
                         {down.radius, down.radius, across.radius, across.radius}, ROWS);
  const size_t workspace = WEIGHT_CELLS * sizeof(Cell) +
                           stencil.groups * stencil.staged * ow::per_word<T> * sizeof(Cells<T>);
  const auto to = ow::Planes<T>::of(out, shape);
  const auto few = Weights<T, FEW>::of(down, across);
  if (down.radius > SLIDE) ow::run_tiles(passes, Blur<T, true>{stencil, to, few, all}, workspace);
  else ow::run_tiles(passes, Blur<T, !std::is_integral_v<T>>{stencil, to, few, all}, workspace);
}
