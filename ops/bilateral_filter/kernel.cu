// The sums of kernel.c, in the same order. A block keeps a square of pixels with its margins in
// shared memory, each pixel as one word, so that one dot product sums the guide's differences.
#include "opwright/cuda/image.cuh"
#include "opwright/image/border.h"
#include "weights.h"

constexpr int SIDE = 32;  // of a tile

OW_DEVICE float power_of_two(float exponent) {
  constexpr float series[] = POWER_SERIES;
  exponent = fmaxf(exponent, LEAST_EXPONENT);
  const float whole = exponent + TO_INTEGER, fraction = exponent - (whole - TO_INTEGER);
  float power = series[0];
#pragma unroll
  for (int k = 1; k < POWER_TERMS; k++) power = fmaf(power, fraction, series[k]);
  return __uint_as_float(__float_as_uint(power) + (__float_as_uint(whole) << 23));
}

struct Cell {
  unsigned pixel, guide;
};

template <int C>
struct Bilateral {
  static constexpr bool IN_SHARED = true;
  ow::Images<const uint8_t> x, guide;
  ow::Images<uint8_t> out;
  falloff weights;
  ow_border border;

  __host__ __device__ int pitch() const { return SIDE + 2 * weights.radius; }
  __host__ __device__ int64_t across() const { return (x.width + SIDE - 1) / SIDE; }
  __host__ __device__ int64_t down() const { return (x.height + SIDE - 1) / SIDE; }
  __host__ __device__ int64_t tiles() const { return x.count * down() * across(); }

  static OW_DEVICE unsigned word_at(const ow::Images<const uint8_t> &images, ow::Pixel at) {
    unsigned word = 0;
#pragma unroll
    for (int c = 0; c < C; c++) word |= images(at, c) << 8 * c;
    return word;
  }

  OW_DEVICE void stage(Cell *cells, ow::Pixel corner) const {
    for (int k = threadIdx.x; k < pitch() * pitch(); k += blockDim.x) {
      const ow::Pixel at = {
          corner.n, ow_border_index(corner.y - weights.radius + k / pitch(), x.height, border),
          ow_border_index(corner.x - weights.radius + k % pitch(), x.width, border)};
      Cell cell = {0, 0};
      if (at.y >= 0 && at.x >= 0) {
        cell.pixel = word_at(x, at);
        cell.guide = guide.channels ? word_at(guide, at) : cell.pixel;
      }
      cells[k] = cell;
    }
  }

  OW_DEVICE void average(const Cell *centre, ow::Pixel at) const {
    const falloff f = weights;
    const int step = pitch();
    const Cell own = *centre;
    float total = 1, sums[C];
#pragma unroll
    for (int c = 0; c < C; c++) sums[c] = own.pixel >> 8 * c & 0xff;
    for (int down = -f.radius; down <= f.radius; down++) {
      for (int across = -f.radius; across <= f.radius; across++) {
        const int squared = down * down + across * across;
        if (!is_neighbour(squared, f.radius)) continue;
        const Cell other = centre[down * step + across];
        const unsigned steps = __vmaxu4(own.guide, other.guide) - __vminu4(own.guide, other.guide);
        const float distance = __dp4a(steps, 0x01010101u, 0u);
        const float weight = power_of_two(fmaf(distance * distance, f.colour, squared * f.space));
        total += weight;
#pragma unroll
        for (int c = 0; c < C; c++) sums[c] = fmaf(other.pixel >> 8 * c & 0xff, weight, sums[c]);
      }
    }
    const float scale = 1 / total;
#pragma unroll
    for (int c = 0; c < C; c++) out(at, c) = __float2int_rn(sums[c] * scale);
  }

  OW_DEVICE void operator()(ow::Block block) const {
    Cell *cells = ow::dynamic_shared<Cell>();
    OW_BLOCK_STRIDE(tile, block, tiles()) {
      int64_t n = tile;
      const int64_t left = ow::take_digit(n, across()) * SIDE,
                    top = ow::take_digit(n, down()) * SIDE;
      stage(cells, {n, top, left});
      __syncthreads();
      const int column = threadIdx.x % SIDE;
      for (int row = threadIdx.x / SIDE; row < SIDE; row += blockDim.x / SIDE) {
        if (top + row >= x.height || left + column >= x.width) break;
        average(cells + (weights.radius + row) * pitch() + weights.radius + column,
                {n, top + row, left + column});
      }
      __syncthreads();  // before the next tile overwrites the cells
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int64_t ksize, double sigma_color,
             double sigma_space, ow::Images<const T> guide, int border, ow::Images<T> out) {
  const falloff weights = falloff_of(ksize, sigma_color, sigma_space);
  const auto run = [&](auto pass) {
    passes.run_blocks(pass, pass.tiles(), pass.pitch() * pass.pitch() * sizeof(Cell));
  };
  if (x.channels == 1) run(Bilateral<1>{x, guide, out, weights, ow_border(border)});
  else run(Bilateral<3>{x, guide, out, weights, ow_border(border)});
}
