#include "opwright/cuda/image.cuh"

struct Level {
  ow::Images<const uint8_t> x;
  ow::Images<float> out;

  OW_DEVICE void operator()(ow::Block block) const {
    __shared__ int peak;
    const int64_t pixels = x.height * x.width;
    OW_BLOCK_STRIDE(image, block, x.count) {
      if (threadIdx.x == 0) peak = 0;
      __syncthreads();
      for (int64_t k = threadIdx.x; k < pixels; k += blockDim.x) {
        for (int c = 0; c < x.channels; c++) atomicMax(&peak, x(x.pixel(image * pixels + k), c));
      }
      __syncthreads();
      for (int64_t k = threadIdx.x; k < pixels; k += blockDim.x) {
        const ow::Pixel at = x.pixel(image * pixels + k);
        for (int c = 0; c < x.channels; c++) out(at, c) = x(at, c) - peak;
      }
      __syncthreads();
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Images<float> out) {
  passes.run_blocks(Level{x, out}, x.count);
}
