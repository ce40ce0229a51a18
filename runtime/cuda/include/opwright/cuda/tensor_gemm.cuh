// A batch of matrix products of a half type T on the tensor cores, summed in float32:
//
//   struct Product : ow::Gemm {
//     OW_DEVICE auto a(int64_t batch, auto share) const { return ow::MatrixReader(..., share); }
//     OW_DEVICE auto b(int64_t batch, auto share) const;
//     OW_DEVICE void store(int64_t batch, int64_t i, int64_t j, ow::Run sums, int count) const;
//   };
//   ow::tensor_gemm<T, A_ALONG_K, B_ALONG_K>(stream, Product{{batches, m, n, k}, ...});
//
// Operands are read in aligned runs of eight elements, along k or else along i or j. `ow::pack`
// makes such a copy of any other. A reader can be any type with MatrixReader's `copy`. `store` gets
// `count` sums from (i, j) on: along i if `c_along_i`, else along j. A call always gives the same
// bits.
#ifndef OPWRIGHT_CUDA_TENSOR_GEMM_CUH_
#define OPWRIGHT_CUDA_TENSOR_GEMM_CUH_

#include "opwright/cuda/gemm.cuh"
#include "opwright/cuda/mma.cuh"

namespace ow {

constexpr int run_length = 8;
using Run = Pack<float, run_length>;

// A block copies tiles of `width` rows or columns by `depth` along k.
struct Tiling {
  static constexpr int width = 128, depth = 32, threads = 128;
  static constexpr int runs = width * depth / run_length / threads;  // of each thread
};

// A thread's first run of an operand's first tile. "Outer" is i for a, and j for b.
template <bool ALONG_K>
struct Share : Tiling {
  static constexpr int line_runs = (ALONG_K ? depth : width) / run_length;
  static constexpr int apart = threads / line_runs;  // lines from one of its runs to the next
  int64_t outer, k;
  int outer_left, k_left;  // before the operand or the slice ends; perhaps negative
};

template <class T, bool ALONG_K>
class MatrixReader {
 public:
  OW_DEVICE MatrixReader(const T *data, int64_t pitch, const Share<ALONG_K> &share)
      : share_(share),
        next_(data + (ALONG_K ? share.outer * pitch + share.k : share.k * pitch + share.outer)),
        step_(share.apart * pitch) {}

  // Starts to copy the next tile's runs, to each Tiling::threads-th place from `to` on.
  OW_DEVICE void copy(uint4 *to) {
    const int lines = ALONG_K ? share_.outer_left : share_.k_left;
    const int length = ALONG_K ? share_.k_left : share_.outer_left;
    const T *from = next_;
    if (lines > (Tiling::runs - 1) * share_.apart && length >= run_length) {
#pragma unroll
      for (int r = 0; r < Tiling::runs; r++, from += step_)
        copy_async(to + r * Tiling::threads, from);
    } else {
      const int bytes = min(max(length, 0), run_length) * sizeof(T);
#pragma unroll 1
      for (int r = 0; r < Tiling::runs; r++, from += step_)
        copy_async(to + r * Tiling::threads, from, r * share_.apart < lines ? bytes : 0);
    }
    next_ = ALONG_K ? next_ + Tiling::depth : from, share_.k_left -= Tiling::depth;
  }

 private:
  Share<ALONG_K> share_;
  const T *next_;
  int64_t step_;
};

// Stores the first `count` of a run's elements, `step` apart.
template <class T>
OW_DEVICE void store_run(T *to, int64_t step, const Run &run, int count) {
  if (step == 1) return store(to, run, count);
#pragma unroll
  for (int e = 0; e < run_length; e++) {
    if (e < count) to[e * step] = narrow<T>(run.lane[e]);
  }
}

namespace tensor_parts {

// A block has 2 x 2 warps, each with 64 x 64 sums. With fewer, shared memory would be the limit.
constexpr int width = Tiling::width, depth = Tiling::depth, threads = Tiling::threads, stages = 4;
constexpr int tile_runs = Tiling::runs * threads, fragments = width / 2 / 16;
// The sums leave by way of shared memory. The padding spreads a column over the banks.
constexpr int sum_pitch = width + 4;
constexpr size_t sum_bytes = width * sum_pitch * sizeof(float);
constexpr size_t shared_bytes = sum_bytes + sizeof(gemm_parts::Piece);
static_assert(2 * stages * tile_runs * sizeof(uint4) <= sum_bytes);
// Two blocks fit on each multiprocessor. A slice's greatest depth bounds the error of its sums.
constexpr int enough_blocks = 264, least_slice = 256, most_slice = 16384;
// Blocks that run together lie in a band of this many tiles' height, so that they share L2.
constexpr int band = 8;

// An operand's tile is its runs in the order of memory. The XOR puts the eight rows of any
// matrix, and any eight consecutive runs, in different banks.
template <bool ALONG_K>
class Tile {
 public:
  // Matrices come in the order that ow::mma wants them, or each use would copy registers.
  OW_DEVICE Tile(int half, bool is_b) {
    const int row = threadIdx.x % 8, outer = threadIdx.x / (is_b ? 16 : 8) % 2,
              deep = threadIdx.x / (is_b ? 8 : 16) % 2;
    row_ = swizzled(ALONG_K ? (half * 64 + outer * 8 + row) * 4 + deep
                            : (deep * 8 + row) * 16 + half * 8 + outer);
  }

  static OW_DEVICE unsigned swizzled(unsigned run) {
    return run ^ (ALONG_K ? run / 8 % 4 : run / 16 % 8);
  }

  static OW_DEVICE Share<ALONG_K> share(int64_t origin, int64_t size, const gemm_parts::Piece &at) {
    constexpr int runs = Share<ALONG_K>::line_runs;
    const int line = threadIdx.x / runs, start = threadIdx.x % runs * run_length;
    const int outer = ALONG_K ? line : start, k = ALONG_K ? start : line;
    return {{},
            origin + outer,
            at.begin + k,
            int(min(size - origin, int64_t(width))) - outer,
            int(at.end - at.begin) - k};
  }

  // This warp's `t`th 16 rows or columns, at both steps of 16 along k.
  OW_DEVICE void load(unsigned (&x)[2][4], const uint4 *tile, int t) const {
#pragma unroll
    for (int step = 0; step < 2; step++) {
      load_matrices<!ALONG_K>(x[step], ALONG_K ? tile + (row_ ^ 2 * step) + 64 * t
                                               : tile + (row_ ^ 2 * t) + 256 * step);
    }
  }

 private:
  unsigned row_;  // this lane's, of the first matrices
};

using Sums = float[fragments][2 * fragments][4];

template <class T>
OW_DEVICE void multiply(Sums &sums, const auto &a, const auto &b, const uint4 *stage) {
  unsigned left[fragments][2][4], right[2][4];
#pragma unroll
  for (int i = 0; i < fragments; i++) a.load(left[i], stage, i);
#pragma unroll
  for (int j = 0; j < 2 * fragments; j++) {
    if (j % 2 == 0) b.load(right, stage + tile_runs, j / 2);
    float added[fragments][4] = {};
#pragma unroll
    for (int e = 0; e < 2 * fragments; e++) {
      const int i = e % fragments, step = e / fragments;
      mma<T>(added[i], left[i][step], right[step][j % 2 * 2], right[step][j % 2 * 2 + 1]);
    }
#pragma unroll
    for (int e = 0; e < 4 * fragments; e++) sums[e / 4][j][e % 4] += added[e / 4][e % 4];
  }
}

// The result as lines, along which `store` takes its runs.
struct Lines {
  int64_t count, length, runs;

  __host__ __device__ explicit Lines(const Gemm &p)
      : count(p.c_along_i ? p.n : p.m),
        length(p.c_along_i ? p.m : p.n),
        runs((length + run_length - 1) / run_length) {}

  template <class P>
  OW_DEVICE void store(const P &p, int64_t batch, int64_t line, int64_t at, const Run &sums) const {
    p.store(batch, p.c_along_i ? at : line, p.c_along_i ? line : at, sums,
            int(min(length - at, int64_t(run_length))));
  }
};

OW_DEVICE void share_sums(const Sums &sums, bool along_i, int down, int across) {
  const int i_step = along_i ? 1 : sum_pitch, j_step = along_i ? sum_pitch : 1;
  float *own = dynamic_shared<float>() + (down * 64 + threadIdx.x % 32 / 4) * i_step +
               (across * 64 + threadIdx.x % 4 * 2) * j_step;
#pragma unroll
  for (int e = 0; e < 8 * fragments * fragments; e++) {
    const int i = e / (8 * fragments), j = e / 4 % (2 * fragments);
    own[(16 * i + e / 2 % 2 * 8) * i_step + (8 * j + e % 2) * j_step] = sums[i][j][e % 4];
  }
}

template <class P>
OW_DEVICE void store_sums(const P &p, float *partial, const gemm_parts::Piece &at) {
  constexpr int runs = width / run_length;
  const Lines lines(p);
  const int start = threadIdx.x % runs * run_length;
  const int64_t first = (p.c_along_i ? at.across : at.down) * width,
                place = (p.c_along_i ? at.down : at.across) * width + start;
  const int count = place < lines.length ? int(min(lines.count - first, int64_t(width))) : 0;
#pragma unroll 1
  for (int line = threadIdx.x / runs; line < count; line += threads / runs) {
    const Run run = load_aligned<run_length>(dynamic_shared<float>() + line * sum_pitch + start);
    const int64_t number = (at.slice * p.batches + at.batch) * lines.count + first + line;
    if (partial) store_aligned(partial + number * lines.runs * run_length + place, run);
    else lines.store(p, at.batch, first + line, place, run);
  }
}

template <class T, bool A_ALONG_K, bool B_ALONG_K, class P>
__global__ void __launch_bounds__(threads, 2)
    tensor_kernel(const __grid_constant__ P p, const __grid_constant__ gemm_parts::Plan plan,
                  const int64_t first_piece) {
  gemm_parts::Piece at = plan.piece(p, first_piece + blockIdx.x);
  const int64_t first_down = at.down / band * band;
  at.across += at.down % band * plan.across;
  at.down = first_down + take_digit(at.across, min(plan.down - first_down, int64_t(band)));
  // It waits there, out of the loop's registers.
  auto &kept = *reinterpret_cast<gemm_parts::Piece *>(dynamic_shared<char>() + sum_bytes);
  if (threadIdx.x == 0) kept = at;
  const int64_t top = at.down * width, left = at.across * width;
  const int down = threadIdx.x / 32 % 2, across = threadIdx.x / 64;
  const bool has_sums = top + down * 64 < p.m && left + across * 64 < p.n;
  const Tile<A_ALONG_K> a(down, false);
  const Tile<B_ALONG_K> b(across, true);
  auto a_reader = p.a(at.batch, a.share(top, p.m, at));
  auto b_reader = p.b(at.batch, b.share(left, p.n, at));
  uint4 *shared = dynamic_shared<uint4>();

  Sums sums = {};
  const int tiles = (int(at.end - at.begin) + depth - 1) / depth;
  // A turn starts a copy into the stage that the last turn multiplied.
#pragma unroll 1
  for (int tile = 1 - stages; tile < tiles; tile++) {
    if (tile >= 0) {
      wait_for_copies<stages - 2>();
      __syncthreads();
    }
    if (const unsigned next = tile + stages - 1; next < unsigned(tiles)) {
      uint4 *stage = shared + next % stages * 2 * tile_runs;
      a_reader.copy(stage + a.swizzled(threadIdx.x));
      b_reader.copy(stage + tile_runs + b.swizzled(threadIdx.x));
    }
    commit_copies();
    if (tile >= 0 && has_sums)
      multiply<T>(sums, a, b, shared + unsigned(tile) % stages * 2 * tile_runs);
  }

  __syncthreads();
  if (has_sums) share_sums(sums, p.c_along_i, down, across);
  __syncthreads();
  store_sums(p, plan.partial, kept);
}

template <class P>
__global__ void total_kernel(const __grid_constant__ P p, const gemm_parts::Plan plan) {
  const Lines lines(p);
  const int64_t count = p.batches * lines.count * lines.runs;
  OW_GRID_STRIDE(index, count) {
    Run sums = {};
    for (int64_t slice = 0; slice < plan.slices; slice++)
      sums = sums + load_aligned<run_length>(plan.partial + (slice * count + index) * run_length);
    int64_t batch = index;
    const int64_t run = take_digit(batch, lines.runs), line = take_digit(batch, lines.count);
    lines.store(p, batch, line, run * run_length, sums);
  }
}

template <class T, class Source>
__global__ void pack_kernel(const __grid_constant__ Source source, T *to, int64_t runs) {
  OW_GRID_STRIDE(index, runs) store_aligned(to + index * run_length, source(index));
}

}  // namespace tensor_parts

// Scratch memory with `runs` runs, each the ow::Run that `source(index)` returns on the device.
template <class T, class Source>
const T *pack(Stream &stream, const Source &source, int64_t runs) {
  T *to = stream.scratch<T>(runs * run_length);
  if (runs) stream.launch(tensor_parts::pack_kernel<T, Source>, grid_for(runs), source, to, runs);
  return to;
}

template <class T, bool A_ALONG_K, bool B_ALONG_K, class P>
void tensor_gemm(Stream &stream, const P &p) {
  using namespace tensor_parts;
  if (!p.batches || !p.m || !p.n) return;
  gemm_parts::Plan plan = {ow_ceil_div(p.m, width), ow_ceil_div(p.n, width), 1, p.k, nullptr};
  const int64_t filling = ow_min_i64(enough_blocks / plan.pieces(p), p.k / least_slice);
  const Lines lines(p);
  const int64_t runs = p.batches * lines.count * lines.runs;
  if (const int64_t slices = ow_max_i64(filling, ow_ceil_div(p.k, most_slice)); slices > 1) {
    plan.depth = ow_round_up(ow_ceil_div(p.k, slices), depth);
    plan.slices = ow_ceil_div(p.k, plan.depth);
    plan.partial = stream.scratch<float>(plan.slices * runs * run_length);
  }
  // A loop over pieces in the kernel would cost registers, of which it has none to spare.
  for (int64_t first = 0; first < plan.pieces(p); first += INT32_MAX) {
    const dim3 blocks = grid_for(plan.pieces(p) - first, 1).blocks;
    stream.launch(tensor_kernel<T, A_ALONG_K, B_ALONG_K, P>, {blocks, dim3(threads), shared_bytes},
                  p, plan, first);
  }
  if (plan.partial) stream.launch(total_kernel<P>, grid_for(runs, 64), p, plan);
}

}  // namespace ow

#endif
