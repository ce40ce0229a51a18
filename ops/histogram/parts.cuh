// What the CUDA kernels that measure an image share. A block takes a part of one image, and adds
// what it finds to that image's table, which starts as zeros.
#ifndef OPS_HISTOGRAM_PARTS_CUH_
#define OPS_HISTOGRAM_PARTS_CUH_

#include "opwright/image/channels.cuh"

// A thread's pixels. With room for any channels, one pass serves all the images of a list.
template <class T, int C = 4>
using Pixels = ow::Run<T, C, ow::pack_size<T>>;

// Absent channels are zero.
template <class T>
OW_DEVICE Pixels<T> load_pixels(const ow::Images<const T> &x, ow::Span span) {
  constexpr int N = ow::pack_size<T>;
  if (x.channels == 1) return {ow::load_run<1, N>(x, span).of[0]};
  if (x.channels == 4) return ow::load_run<4, N>(x, span);
  if (x.channels == 2) {
    const auto run = ow::load_run<2, N>(x, span);
    return {run.of[0], run.of[1]};
  }
  const auto run = ow::load_run<3, N>(x, span);
  return {run.of[0], run.of[1], run.of[2]};
}

template <class T>
struct ImageParts {
  static constexpr int N = ow::pack_size<T>, SPAN = ow::WARP * N, SPANS = 32;
  ow::Images<const T> x;
  int64_t across, each;  // the spans of a row, and the parts of an image

  static ImageParts of(ow::Images<const T> x) {
    ow::join_rows_of_each(x);
    const int64_t across = ow_ceil_div(x.width, SPAN);
    return {x, across, ow_ceil_div(x.height * across, SPANS)};
  }

  __host__ __device__ int64_t count() const { return x.count * each; }

  // Calls visit(pixels, first, count) for this thread's share of a part. Only `count` of the pixels
  // are the image's, and `first` is the number of the first in it.
  template <class Visit>
  OW_DEVICE void for_each_run(int64_t part, Visit visit) const {
    const int64_t begin = ow::take_digit(part, each) * SPANS;
    const int64_t end = min(begin + SPANS, x.height * across);
    for (int64_t at = begin + threadIdx.x / ow::WARP; at < end; at += blockDim.x / ow::WARP) {
      int64_t y = at;
      const int64_t left = ow::take_digit(y, across) * SPAN;
      const ow::Span span = {{part, y, left}, int(min(x.width - left, int64_t(SPAN)))};
      const int own = ow::lane_in_warp() * N;
      visit(load_pixels(x, span), y * x.width + left + own, span.count - own);
    }
  }
};

// An element of a table, as the atomic functions take it.
OW_DEVICE unsigned long long *as_atomic(int64_t &element) {
  return reinterpret_cast<unsigned long long *>(&element);
}

struct ClearTables {
  ow::Tables<int64_t> tables;

  void run(ow::Passes &passes) const {
    passes.run(*this, tables.count * tables.rows * tables.columns);
  }

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, tables.count * tables.rows * tables.columns) {
      int64_t image = index;
      const int64_t column = ow::take_digit(image, tables.columns);
      const int64_t row = ow::take_digit(image, tables.rows);
      tables(image, row, column) = 0;
    }
  }
};

// Tables in scratch memory, which are not yet written.
template <class T>
ow::Tables<T> new_tables(ow::Passes &passes, int64_t count, int64_t rows, int64_t columns) {
  T *data = passes.scratch<T>(count * rows * columns);
  return {data, count, rows, columns, rows * columns, columns, 1};
}

// Runs a pass that has the members `parts` and `totals`, and no others.
template <class Pass, class T>
ow::Tables<int64_t> measure(ow::Passes &passes, ow::Images<const T> x, ow::Tables<int64_t> totals) {
  const auto parts = ImageParts<T>::of(x);
  ClearTables{totals}.run(passes);
  passes.run_blocks(Pass{parts, totals}, parts.count());
  return totals;
}

struct RunningSum {
  int before, total;  // of the earlier threads' values, and of all
};

// The whole block must call it, and have 256 threads.
OW_DEVICE RunningSum running_sum(int value) {
  constexpr int WARPS = 256 / ow::WARP;
  __shared__ int of_warps[WARPS];
  int through = value;
#pragma unroll
  for (int distance = 1; distance < ow::WARP; distance *= 2) {
    const int earlier = __shfl_up_sync(0xffffffff, through, distance);
    if (ow::lane_in_warp() >= distance) through += earlier;
  }
  if (ow::lane_in_warp() == ow::WARP - 1) of_warps[threadIdx.x / ow::WARP] = through;
  __syncthreads();
  RunningSum sum = {through - value, 0};
#pragma unroll
  for (unsigned warp = 0; warp < WARPS; warp++) {
    if (warp == threadIdx.x / ow::WARP) sum.before += sum.total;
    sum.total += of_warps[warp];
  }
  __syncthreads();  // before the next call overwrites `of_warps`
  return sum;
}

// One pass that replaces each element by map(image, channel)(value), in 1, 3 or 4 channels.
template <class Map>
struct MapLevels {
  static constexpr int BLOCKS = 2, N = ow::pack_size<uint8_t>;
  ow::Images<const uint8_t> x;
  ow::Images<uint8_t> out;
  Map map;

  void run(ow::Passes &passes) {
    ow::join_rows_of_each(x, out);
    ow::for_each_span<N>(passes, x.count, x.height, x.width, *this);
  }

  OW_DEVICE void operator()(ow::Span span) const {
    auto run = load_pixels(x, span);
#pragma unroll
    for (int c = 0; c < 4; c++) {
      if (c >= x.channels) continue;
      const auto function = map(span.first.n, c);
      run.of[c] = ow::Packed<uint8_t, N>::of([&](int k) { return function(run.of[c][k]); });
    }
    if (x.channels == 1) ow::store_run(out, span, Pixels<uint8_t, 1>{run.of[0]});
    else if (x.channels == 4) ow::store_run(out, span, run);
    else ow::store_run(out, span, Pixels<uint8_t, 3>{run.of[0], run.of[1], run.of[2]});
  }
};

#endif
