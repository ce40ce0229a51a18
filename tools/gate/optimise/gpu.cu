// What timer.c needs of a GPU. It uses the first one, and the benchmark's method.
#include <cuda_runtime.h>
#include <err.h>

#include <algorithm>

#include "opwright/api.h"

namespace {

cudaDeviceProp properties;
cudaStream_t stream;
cudaEvent_t start, end;
void *evictor;
size_t evictor_bytes;

void check(cudaError_t error) {
  if (error != cudaSuccess) errx(1, "CUDA error %d: %s", int(error), cudaGetErrorString(error));
}

void copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  check(cudaMemcpyAsync(to, from, bytes, kind, stream));
  check(cudaStreamSynchronize(stream));
}

}  // namespace

// This comes first, and once.
OW_API void *gpu_upload(const void *host, size_t bytes) {
  check(cudaGetDeviceProperties(&properties, 0));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  evictor_bytes = std::max(size_t(8) * properties.l2CacheSize, size_t(1) << 28);
  check(cudaMalloc(&evictor, evictor_bytes));
  void *device;
  check(cudaMalloc(&device, bytes));
  copy(device, host, bytes, cudaMemcpyHostToDevice);
  return device;
}

OW_API void gpu_download(void *host, const void *device, size_t bytes) {
  copy(host, device, bytes, cudaMemcpyDeviceToHost);
}

// In seconds. Overwriting the L2 cache also keeps the device busy while the host enqueues.
OW_API double gpu_time(void (*enqueue)(void *stream)) {
  check(cudaMemsetAsync(evictor, 0, evictor_bytes, stream));
  check(cudaEventRecord(start, stream));
  enqueue(stream);
  check(cudaEventRecord(end, stream));
  check(cudaStreamSynchronize(stream));
  float milliseconds;
  check(cudaEventElapsedTime(&milliseconds, start, end));
  return milliseconds / 1e3;
}

// The most bytes that cudaMallocAsync, from which kernels get their scratch, has had in use.
OW_API long long gpu_peak() {
  cudaMemPool_t pool;
  uint64_t bytes;
  check(cudaDeviceGetMemPool(&pool, 0));
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes));
  return bytes;
}

OW_API const char *gpu_name() { return properties.name; }
