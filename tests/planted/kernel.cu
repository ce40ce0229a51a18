#include "opwright/cuda/custom.cuh"
#include "planted.h"

struct Bugs {
  bool missing_barrier, divergent_barrier, divergent_shuffle, out_of_bounds, shared_overrun,
      misaligned_load;
};

constexpr int threads = 64;

__global__ void kernel(const __grid_constant__ ow_tensor x,
                       const __grid_constant__ ow_tensor weight,
                       const __grid_constant__ ow_tensor out, Bugs bugs) {
  __shared__ double partial[threads];
  const int64_t length = x.shape[1], first = blockIdx.x * length;
  const float *row = ow::element<float>(x, first);
  const bool whole = x.stride[1] == 1 && (bugs.misaligned_load || ow::is_aligned<4>(row));
  const int64_t packed = whole ? length / 4 : 0;
  double sum = 0;
  for (int64_t k = threadIdx.x; k < packed; k += threads) {
    const float4 v = reinterpret_cast<const float4 *>(row)[k];
    sum += double(v.x) * v.x + double(v.y) * v.y + double(v.z) * v.z + double(v.w) * v.w;
  }
  for (int64_t k = packed * 4 + threadIdx.x; k < length + bugs.out_of_bounds; k += threads) {
    sum += ow_square(double(row[k * x.stride[1]]));
  }
  partial[threadIdx.x + bugs.shared_overrun] = sum;
  if (bugs.divergent_barrier && threadIdx.x >= length) return;
  if (bugs.divergent_shuffle && threadIdx.x % 2) sum = __shfl_xor_sync(~0u, sum, 2);
  if (!bugs.missing_barrier) __syncthreads();

  sum = 0;
  for (int k = 0; k < threads; k++) sum += partial[k];
  const double scale = 1 / sqrt(sum / length + 1e-6);
  for (int64_t k = threadIdx.x; k < length; k += threads) {
    *ow::element<float>(out, first + k) =
        row[k * x.stride[1]] * scale * *ow::element<float>(weight, k);
  }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *weight,
             const ow_tensor *out) {
  const Bugs bugs = {planted("missing_barrier"),   planted("divergent_barrier"),
                     planted("divergent_shuffle"), planted("out_of_bounds"),
                     planted("shared_overrun"),    planted("misaligned_load")};
  ow::Grid grid = {dim3(x->shape[0], planted("grid_too_tall") ? 65536 : 1),
                   dim3(planted("block_too_large") ? 1025 : threads),
                   planted("too_much_shared") ? size_t(1) << 20 : 0};
  ow::Stream other(nullptr);
  (planted("wrong_stream") ? other : stream).launch(kernel, grid, *x, *weight, *out, bugs);
  if (planted("synchronises")) ow::check(cudaDeviceSynchronize());
}
