// A batch of matrix products, summed in float32, over operands that the caller describes:
//
//   struct Product : ow::Gemm {
//     ...  // pointers and strides; the struct is passed to the kernels by value
//     OW_DEVICE float a(int64_t batch, int64_t i, int64_t k) const;
//     OW_DEVICE float b(int64_t batch, int64_t k, int64_t j) const;
//     OW_DEVICE void store(int64_t batch, int64_t i, int64_t j, float sum) const;
//   };
//   ow::gemm(stream, Product{{batches, m, n, k, a_along_k, b_along_k, c_along_i}, ...});
//
// The three functions get only indices that are in range, and `store` gets each element once; with
// k = 0 its sum is 0. Nothing is atomic, so a call always gives the same bits.
#ifndef OPWRIGHT_CUDA_GEMM_CUH_
#define OPWRIGHT_CUDA_GEMM_CUH_

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/threads.cuh"

namespace ow {

struct Gemm {
  int64_t batches, m, n, k;  // a is m x k, b is k x n, and the result c is m x n
  // Which index is consecutive in memory, so that neighbouring threads take it. They decide speed
  // only. Row-major matrices have {true, false, false}.
  bool a_along_k, b_along_k, c_along_i;

  // Such a product is bound by memory, and gains nothing from tiles.
  bool is_thin() const { return m <= 8 || n <= 8; }
};

namespace gemm_parts {

// A block is 16 x 16 threads, each with 8 x 4 sums, and takes 16 steps along k at a time.
constexpr int side = 16, threads = side * side, tile_m = 8 * side, tile_n = 4 * side;
// A chain of additions is this long at most before it joins the total, which bounds its error.
constexpr int chain = 128;
constexpr int thin_rows = 4;
// With fewer blocks than this, k is cut into slices of `least_slice` or more, to fill the device.
constexpr int enough_blocks = 256, least_slice = 512;

// One block's work: a tile of one product, over one slice of k.
struct Piece {
  int64_t batch, down, across, slice, begin, end;
};

struct Plan {
  int64_t down, across, slices, depth;  // tiles, and the number and length of the slices
  float *partial;                       // [slices, batches, m, n] if there are several slices

  __host__ __device__ int64_t pieces(const Gemm &p) const {
    return p.batches * down * across * slices;
  }

  OW_DEVICE Piece piece(const Gemm &p, int64_t index) const {
    const int64_t x = take_digit(index, across), y = take_digit(index, down);
    const int64_t slice = take_digit(index, slices);
    return {index, y, x, slice, slice * depth, min((slice + 1) * depth, p.k)};
  }

  template <class P>
  OW_DEVICE void put(const P &p, const Piece &at, int64_t i, int64_t j, float sum) const {
    if (partial) partial[((at.slice * p.batches + at.batch) * p.m + i) * p.n + j] = sum;
    else p.store(at.batch, i, j, sum);
  }
};

// A thread's share of an operand's next tile. It waits in registers while the last is multiplied.
template <int Width>
struct Staged {
  int step, first;
  float values[Width / side];

  OW_DEVICE explicit Staged(bool along_k)
      : step(along_k ? threadIdx.x % side : threadIdx.x / side),
        first(along_k ? threadIdx.x / side : threadIdx.x % side) {}

  template <class Load>
  OW_DEVICE void fetch(int64_t origin, int64_t size, int64_t k, int64_t end, Load load) {
    const int count = k + step < end ? int(min(size - origin - first, int64_t(Width))) : 0;
#pragma unroll
    for (int r = 0; r < Width / side; r++) values[r] = 0;
#pragma unroll
    for (int r = 0; r < Width / side; r++) {
      if (r * side >= count) break;
      values[r] = load(origin + first + r * side, k + step);
    }
  }

  OW_DEVICE void share(float (&tile)[side][Width + 4]) const {
#pragma unroll
    for (int r = 0; r < Width / side; r++) tile[step][first + r * side] = values[r];
  }
};

template <class P>
__global__ void __launch_bounds__(threads, 1)
    tiled_kernel(const __grid_constant__ P p, const Plan plan) {
  // The four extra columns spread a column's elements over the banks.
  __shared__ __align__(16) float as[side][tile_m + 4], bs[side][tile_n + 4];
  __shared__ float cs[tile_m][tile_n + 1];
  const int row = threadIdx.x / side * 4, column = threadIdx.x % side * 4;
  Staged<tile_m> a(p.a_along_k);
  Staged<tile_n> b(p.b_along_k);
  for (int64_t index = blockIdx.x; index < plan.pieces(p); index += gridDim.x) {
    const Piece at = plan.piece(p, index);
    const int64_t top = at.down * tile_m, left = at.across * tile_n;
    const bool has_sums = top + row < p.m && left + column < p.n;
    float total[8][4] = {}, sums[8][4] = {};
    // Each turn fetches the tiles at k and multiplies those before them.
    for (int64_t k = at.begin;; k += side) {
      a.fetch(top, p.m, k, at.end, [&](int64_t i, int64_t d) { return p.a(at.batch, i, d); });
      b.fetch(left, p.n, k, at.end, [&](int64_t j, int64_t d) { return p.b(at.batch, d, j); });
      if (has_sums && k > at.begin) {
#pragma unroll 4
        for (int step = 0; step < side; step++) {
          const Pack<float, 4> y = load_aligned<4>(&bs[step][column]),
                               x[2] = {load_aligned<4>(&as[step][row]),
                                       load_aligned<4>(&as[step][row + tile_m / 2])};
#pragma unroll
          for (int e = 0; e < 32; e++) {
            float &sum = sums[e / 4][e % 4];
            sum = fmaf(x[e / 16].lane[e / 4 % 4], y.lane[e % 4], sum);
          }
        }
        if (k % chain == 0 || k >= at.end) {
#pragma unroll
          for (int e = 0; e < 32; e++)
            total[e / 4][e % 4] += sums[e / 4][e % 4], sums[e / 4][e % 4] = 0;
        }
      }
      if (k >= at.end) break;
      __syncthreads();
      a.share(as), b.share(bs);
      __syncthreads();
    }
// By way of shared memory, so that neighbouring threads store neighbouring elements.
#pragma unroll
    for (int e = 0; e < 32; e++)
      cs[row + e / 16 * (tile_m / 2) + e / 4 % 4][column + e % 4] = total[e / 4][e % 4];
    __syncthreads();
    const int rows = int(min(p.m - top, int64_t(tile_m))),
              columns = int(min(p.n - left, int64_t(tile_n)));
#pragma unroll 1
    for (int e = threadIdx.x; e < rows * columns; e += threads) {
      const int i = p.c_along_i ? e % rows : e / columns, j = p.c_along_i ? e / rows : e % columns;
      plan.put(p, at, top + i, left + j, cs[i][j]);
    }
    __syncthreads();  // before the next piece overwrites `cs`
  }
}

// Each thread has `thin_rows` sums of one column, and `lanes` threads share that column's k. If
// `turned`, read "column" for "row" and the reverse.
template <class P>
__global__ void __launch_bounds__(threads, 1)
    thin_kernel(const __grid_constant__ P p, const Plan plan, const bool turned, const int lanes) {
  __shared__ float shares[thin_rows][threads];
  const int width = blockDim.x / lanes;
  const bool along_k = turned ? p.a_along_k : p.b_along_k;
  const int lane = along_k ? threadIdx.x % lanes : threadIdx.x / width;
  const int own = along_k ? threadIdx.x / lanes : threadIdx.x % width;
  const int64_t rows = turned ? p.n : p.m, columns = turned ? p.m : p.n;
  for (int64_t index = blockIdx.x; index < plan.pieces(p); index += gridDim.x) {
    const Piece at = plan.piece(p, index);
    const int64_t top = at.down * thin_rows, column = at.across * width + own;
    float total[thin_rows] = {};
    for (int64_t k = at.begin + lane; column < columns && k < at.end;) {
      float sums[thin_rows] = {};
#pragma unroll 1
      for (const int64_t stop = min(k + chain * lanes, at.end); k < stop; k += lanes) {
        const float y = turned ? p.a(at.batch, column, k) : p.b(at.batch, k, column);
#pragma unroll
        for (int r = 0; r < thin_rows; r++) {
          if (top + r >= rows) break;
          sums[r] =
              fmaf(turned ? p.b(at.batch, k, top + r) : p.a(at.batch, top + r, k), y, sums[r]);
        }
      }
#pragma unroll
      for (int r = 0; r < thin_rows; r++) total[r] += sums[r];
    }
#pragma unroll
    for (int r = 0; r < thin_rows; r++) shares[r][lane * width + own] = total[r];
    __syncthreads();
#pragma unroll 1
    for (int r = lane; r < thin_rows && top + r < rows && column < columns; r += lanes) {
      float sum = 0;
      for (int other = 0; other < lanes; other++) sum += shares[r][other * width + own];
      plan.put(p, at, turned ? column : top + r, turned ? top + r : column, sum);
    }
    __syncthreads();  // before the next piece overwrites `shares`
  }
}

template <class P>
__global__ void total_kernel(const __grid_constant__ P p, const Plan plan) {
  const int64_t count = p.batches * p.m * p.n;
  OW_GRID_STRIDE(index, count) {
    double sum = 0;
    for (int64_t slice = 0; slice < plan.slices; slice++)
      sum += plan.partial[slice * count + index];
    int64_t batch = index;
    const int64_t j = take_digit(batch, p.n), i = take_digit(batch, p.m);
    p.store(batch, i, j, float(sum));
  }
}

inline Plan plan_for(Stream &stream, const Gemm &p, int64_t down, int64_t across) {
  const int64_t slices = ow_min_i64(enough_blocks / (p.batches * down * across), p.k / least_slice);
  if (slices < 2) return {down, across, 1, p.k, nullptr};
  const int64_t depth = ow_ceil_div(p.k, slices * chain) * chain, used = ow_ceil_div(p.k, depth);
  return {down, across, used, depth, stream.scratch<float>(used * p.batches * p.m * p.n)};
}

inline Grid grid_of(const Gemm &p, const Plan &plan, int block) {
  return {dim3(unsigned(ow_min_i64(plan.pieces(p), INT32_MAX))), dim3(block)};
}

template <class P>
void add_slices(Stream &stream, const P &p, const Plan &plan) {
  if (plan.partial) stream.launch(total_kernel<P>, grid_for(p.batches * p.m * p.n), p, plan);
}

}  // namespace gemm_parts

// For a product with few rows or columns. It is right for any other.
template <class P>
void thin_gemm(Stream &stream, const P &p) {
  using namespace gemm_parts;
  if (!p.batches || !p.m || !p.n) return;
  const bool turned = p.n < p.m;
  const int64_t rows = turned ? p.n : p.m, columns = turned ? p.m : p.n;
  const int most_lanes = (turned ? p.a_along_k : p.b_along_k) || columns < 32 ? 32 : 8;
  int lanes = 1, width = 1;
  while (lanes < most_lanes && lanes * 16 <= p.k) lanes *= 2;
  while (width < columns && width * lanes < threads) width *= 2;
  const Plan plan = plan_for(stream, p, ow_ceil_div(rows, thin_rows), ow_ceil_div(columns, width));
  stream.launch(thin_kernel<P>, grid_of(p, plan, width * lanes), p, plan, turned, lanes);
  add_slices(stream, p, plan);
}

template <class P>
void gemm(Stream &stream, const P &p) {
  using namespace gemm_parts;
  if (!p.batches || p.is_thin()) return thin_gemm(stream, p);
  const Plan plan = plan_for(stream, p, ow_ceil_div(p.m, tile_m), ow_ceil_div(p.n, tile_n));
  stream.launch(tiled_kernel<P>, grid_of(p, plan, threads), p, plan);
  add_slices(stream, p, plan);
}

}  // namespace ow

#endif
