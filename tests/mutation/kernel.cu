#include "opwright/cuda/custom.cuh"

template <int THREADS>
__global__ void kernel(const __grid_constant__ ow_tensor x, const __grid_constant__ ow_tensor out) {
  __shared__ float kept[THREADS];
  const int64_t length = x.shape[0], first = int64_t(blockIdx.x) * THREADS;
  const int count = min(int64_t(THREADS), length - first), k = threadIdx.x;
  if (k < count) kept[k] = static_cast<float *>(x.data)[(first + k) * x.stride[0]];
  __syncthreads();
  if (k >= count) return;
  float *to = static_cast<float *>(out.data) + (length - first - count + k) * out.stride[0];
  *to = kept[count - 1 - k] * 2;
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *out) {
  const int threads = 32;
  kernel<threads><<<ow_ceil_div(x->shape[0], threads), threads, 0, stream>>>(*x, *out);
}
