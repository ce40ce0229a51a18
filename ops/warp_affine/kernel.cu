// A block computes a square tile. A warp's pixels are 8 by 4, so that at any angle its loads fall
// on few cache lines. The tile passes through shared memory, and leaves it in whole rows.
#include "opwright/image/constant.h"
#include "opwright/image/resample/alpha.cuh"
#include "sample.cuh"

constexpr int TILE = 32, ACROSS = 8;

template <class T, int C, int TAPS>
struct Warp {
  static constexpr int THREADS = TILE * ACROSS, BLOCKS = TAPS * C > 8 ? 1 : 2;
  static constexpr int WORDS = TILE * C * sizeof(T) / 4, IN_FLIGHT = TAPS < 4 ? TILE / ACROSS : 1;
  Sampler<T, C, TAPS> sample;
  ow::Images<T> out;
  bool in_words;  // whether a tile's rows are made of aligned words

  __host__ __device__ int64_t across() const { return (out.width + TILE - 1) / TILE; }
  __host__ __device__ int64_t down() const { return (out.height + TILE - 1) / TILE; }
  __host__ __device__ int64_t tiles() const {
    return out.count * (out.channels / C) * down() * across();
  }

  OW_DEVICE void operator()(ow::Block block) const {
    // The padding puts a warp's four rows in different banks.
    __shared__ unsigned tile[TILE][WORDS | ACROSS];
    const int y = threadIdx.x / ACROSS, lane = threadIdx.x % ACROSS;
    OW_BLOCK_STRIDE(index, block, tiles()) {
      int64_t n = index;
      const int left = ow::take_digit(n, across()) * TILE;
      const int row = ow::take_digit(n, down()) * TILE + y;
      const int plane = C == 1 ? ow::take_digit(n, out.channels) : 0;
      compute(reinterpret_cast<T *>(tile[y]) + lane * C, &sample.x({n, 0, 0}, plane), plane, row,
              left + lane);
      __syncwarp();
      if (row < out.height)
        write(&out({n, row, left}, plane), tile[y], int(out.width) - left, lane);
      __syncwarp();
    }
  }

  // This thread's pixels, whether or not the result has them.
  OW_DEVICE void compute(T *to, const T *image, int plane, float row, float column) const {
    unsigned done = 0;
    if (sample.interior_columns) {
#pragma unroll IN_FLIGHT
      for (int k = 0; k < TILE; k += ACROSS) {
        done |= sample.try_interior(to + k * C, image, row, column + k) << k;
      }
    }
#pragma unroll 1
    for (int k = 0; k < TILE; k += ACROSS) {
      if (!(done >> k & 1)) sample.with_border(to + k * C, image, plane, row, column + k);
    }
  }

  OW_DEVICE void write(T *to, const unsigned *line, int width, unsigned lane) const {
    if (in_words && width >= TILE) {
#pragma unroll
      for (int k = 0; k < WORDS; k += ACROSS)
        reinterpret_cast<unsigned *>(to)[k + lane] = line[k + lane];
      return;
    }
#pragma unroll 1
    for (unsigned k = lane; k < unsigned(min(width, TILE) * C); k += ACROSS) {
      to[k / C * out.pixel_step + k % C] = reinterpret_cast<const T *>(line)[k];
    }
  }
};

template <class T, int C, int TAPS>
void warp(ow::Passes &passes, ow::Images<const T> x, mapping map, int border,
          ow::Pack<T, 4> constant, ow::Images<T> out) {
  Sampler<T, C, TAPS> sample = {x, map, ow_border(border), constant};
  sample.plan();
  const bool in_words =
      out.pixel_step == C && ow::rows_align(out, C, 4) && ow::is_aligned<ow::per_word<T>>(out.data);
  const Warp<T, C, TAPS> pass = {sample, out, in_words};
  passes.run_blocks(pass, pass.tiles());
}

template <class T, int TAPS>
auto warp_of(int channels) {
  return channels == 1 ? warp<T, 1, TAPS> : channels == 3 ? warp<T, 3, TAPS> : warp<T, 4, TAPS>;
}

// The contract lists the borders in the order of ow_border.
template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_floats matrix, ow_ints size,
             int interpolation, int border, ow_floats value, bool inverse, const ow_value *alpha,
             ow::Images<T> out) {
  const int taps = taps_of(interpolation);
  const mapping map = mapping_of(matrix.items, inverse, x.height, x.width, taps);
  ow::Pack<T, 4> constant = {};
  for (int c = 0; c < x.channels; c++) constant.lane[c] = ow_constant_of(value, c, sizeof(T));
  const auto interpolate = [&](ow::Images<const T> from, ow::Images<T> to) {
    const auto run = (taps == 1   ? warp_of<T, 1>
                      : taps == 2 ? warp_of<T, 2>
                                  : warp_of<T, 4>)(ow::merged_channels(to));
    run(passes, from, map, border, constant, to);
  };
  if (!ow_has_alpha(alpha) || taps == 1) return interpolate(x, out);
  for (int c = 0; c < 3; c++) constant.lane[c] = premultiplied(constant.lane[c], constant.lane[3]);
  blend_with_alpha(passes, x, Unchanged<T>{}, out, interpolate);
}
