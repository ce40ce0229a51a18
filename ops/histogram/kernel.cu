// A block counts a part of one image in shared memory, and then adds that to the result.
#include "opwright/image/channels.cuh"

constexpr int N = 16, SPAN = ow::WARP * N;  // the pixels of a thread, and of a warp
constexpr int PART = 24;                    // spans

struct Clear {
  ow::Tables<int64_t> out;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_BLOCK_STRIDE(row, block, out.count * out.rows)
    out(row / out.rows, row % out.rows, threadIdx.x) = 0;
  }
};

template <int C>
struct Count {
  static constexpr int BLOCKS = 2;
  ow::Images<const uint8_t> x;
  ow::Tables<int64_t> out;
  int64_t across, parts;  // the spans of a row, and the parts of an image

  OW_DEVICE void operator()(ow::Block block) const {
    __shared__ unsigned counts[C][256];
    OW_BLOCK_STRIDE(part, block, x.count * parts) {
      const int64_t image = part / parts, first = part % parts * PART;
      for (int c = 0; c < C; c++) counts[c][threadIdx.x] = 0;
      __syncthreads();
      const int64_t end = min(first + PART, x.height * across);
      for (int64_t at = first + threadIdx.x / ow::WARP; at < end; at += blockDim.x / ow::WARP) {
        int64_t y = at;
        const int64_t left = ow::take_digit(y, across) * SPAN;
        const ow::Span span = {{image, y, left}, int(min(x.width - left, int64_t(SPAN)))};
        const auto run = ow::load_run<C, N>(x, span);
#pragma unroll
        for (int k = 0; k < C * N; k++) {
          if (ow::lane_in_warp() * N + k / C < span.count)
            atomicAdd(&counts[k % C][run.of[k % C][k / C]], 1);
        }
      }
      __syncthreads();
      for (int c = 0; c < C; c++)
        atomicAdd(reinterpret_cast<unsigned long long *>(&out(image, c, threadIdx.x)),
                  counts[c][threadIdx.x]);
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Tables<int64_t> out) {
  ow::join_rows_of_each(x);
  const int64_t across = ow_ceil_div(x.width, SPAN), parts = ow_ceil_div(x.height * across, PART);
  passes.run_blocks(Clear{out}, out.count * out.rows);
  const auto run = [&](auto count) { passes.run_blocks(count, x.count * parts); };
  if (x.channels == 1) run(Count<1>{x, out, across, parts});
  else if (x.channels == 2) run(Count<2>{x, out, across, parts});
  else if (x.channels == 3) run(Count<3>{x, out, across, parts});
  else run(Count<4>{x, out, across, parts});
}
