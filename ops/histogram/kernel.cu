// A block counts a part of one image in shared memory, and then adds that to the result.
#include "opwright/cuda/image.cuh"

constexpr int64_t PART = 1 << 15;  // pixels

struct Clear {
  ow::Tables<int64_t> out;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_BLOCK_STRIDE(row, block, out.count * out.rows)
    out(row / out.rows, row % out.rows, threadIdx.x) = 0;
  }
};

struct Count {
  ow::Images<const uint8_t> x;
  ow::Tables<int64_t> out;
  int64_t parts;  // of an image

  OW_DEVICE void operator()(ow::Block block) const {
    __shared__ unsigned counts[4][256];
    OW_BLOCK_STRIDE(part, block, x.count * parts) {
      const int64_t image = part / parts, first = part % parts * PART, pixels = x.height * x.width;
      for (int c = 0; c < x.channels; c++) counts[c][threadIdx.x] = 0;
      __syncthreads();
      for (int64_t k = first + threadIdx.x; k < min(first + PART, pixels); k += blockDim.x) {
        const ow::Pixel at = x.pixel(image * pixels + k);
        for (int c = 0; c < x.channels; c++) atomicAdd(&counts[c][x(at, c)], 1);
      }
      __syncthreads();
      for (int c = 0; c < x.channels; c++)
        atomicAdd(reinterpret_cast<unsigned long long *>(&out(image, c, threadIdx.x)),
                  counts[c][threadIdx.x]);
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Tables<int64_t> out) {
  const int64_t parts = ow_ceil_div(x.height * x.width, PART);
  passes.run_blocks(Clear{out}, out.count * out.rows);
  passes.run_blocks(Count{x, out, parts}, x.count * parts);
}
