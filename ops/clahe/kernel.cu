// A block makes the tables of a tile, with a thread for each level. Then a thread for each pixel
// mixes the entries of the four tiles around it.
#include "ops/histogram/counting.cuh"
#include "tiling.h"

struct TileTables {
  tiling tiles;
  uint8_t *data;  // by image, row, column and channel

  OW_DEVICE uint8_t *of(int64_t image, int row, int column, int channels) const {
    return data +
           ((image * tiles.down.count + row) * tiles.across.count + column) * channels * LEVELS;
  }
};

struct MakeTables {
  ow::Images<const uint8_t> x;
  TileTables tables;

  // What is clipped is shared among all levels, and the remainder goes to evenly spaced ones.
  OW_DEVICE uint8_t entry(int v, int count) const {
    const int clipped = min(count, tables.tiles.limit);
    const RunningSum sum = running_sum(clipped);
    const int excess = tables.tiles.area - sum.total, remainder = excess % LEVELS;
    const int spaced = remainder ? min(v / (LEVELS / remainder) + 1, remainder) : 0;
    return rounded((sum.before + clipped + excess / LEVELS * (v + 1) + spaced) *
                   tables.tiles.scale);
  }

  OW_DEVICE void operator()(ow::Block block) const {
    __shared__ int counts[4][LEVELS];
    const side down = tables.tiles.down, across = tables.tiles.across;
    OW_BLOCK_STRIDE(tile, block, x.count * down.count * across.count) {
      int64_t image = tile;
      const int column = ow::take_digit(image, across.count),
                row = ow::take_digit(image, down.count);
      for (int c = 0; c < x.channels; c++) counts[c][threadIdx.x] = 0;
      __syncthreads();
      for (int k = threadIdx.x; k < tables.tiles.area; k += blockDim.x) {
        const ow::Pixel pixel = {image, reflected(row * down.size + k / across.size, x.height),
                                 reflected(column * across.size + k % across.size, x.width)};
        for (int c = 0; c < x.channels; c++) atomicAdd(&counts[c][x(pixel, c)], 1);
      }
      __syncthreads();
      uint8_t *own = tables.of(image, row, column, x.channels);
      for (int c = 0; c < x.channels; c++)
        own[c * LEVELS + threadIdx.x] = entry(threadIdx.x, counts[c][threadIdx.x]);
    }
  }
};

struct Mix {
  ow::Images<const uint8_t> x;
  TileTables tables;
  ow::Images<uint8_t> out;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, x.pixels()) {
      const ow::Pixel pixel = x.pixel(index);
      const position down = position_of(pixel.y, tables.tiles.down);
      const position across = position_of(pixel.x, tables.tiles.across);
      const int left = tile_before(across.cell),
                right = tile_after(across.cell, tables.tiles.across);
      for (int c = 0; c < x.channels; c++) {
        const int at = c * LEVELS + x(pixel, c);
        const auto along = [&](int row) {
          return MIXED(tables.of(pixel.n, row, left, x.channels)[at],
                       tables.of(pixel.n, row, right, x.channels)[at], across.weight);
        };
        out(pixel, c) =
            rounded(MIXED(along(tile_before(down.cell)),
                          along(tile_after(down.cell, tables.tiles.down)), down.weight));
      }
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, double clip_limit, ow_ints grid,
             ow::Images<T> out) {
  const int64_t count = x.count * grid.items[0] * grid.items[1];
  const TileTables tables = {tiling_of(x.height, x.width, grid.items[0], grid.items[1], clip_limit),
                             passes.scratch<uint8_t>(count * x.channels * LEVELS)};
  passes.run_blocks(MakeTables{x, tables}, count);
  passes.run(Mix{x, tables, out}, x.pixels());
}
