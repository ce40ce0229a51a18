// Where scratch memory comes from: the caller's allocator, or else the device's pool.
#ifndef OPWRIGHT_CUDA_MEMORY_CUH_
#define OPWRIGHT_CUDA_MEMORY_CUH_

#include "opwright/cuda/device.cuh"

struct ow_device_allocator {
  void *(*allocate)(int device, size_t bytes, void *stream);  // null if it has no memory
  void (*release)(void *memory);                              // once the work is queued
};

namespace ow {

inline thread_local const ow_device_allocator *device_allocator;

// By default a pool returns all its memory at each synchronisation, and maps it again for the next
// call. A threshold that the program has set stays.
inline void keep_pool_warm(int device) {
  static thread_local uint64_t seen;
  const uint64_t bit = uint64_t(1) << device % 64;
  if (seen & bit) return;
  seen |= bit;
  // Otherwise these calls would spoil a graph that is being captured.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode));
  cudaMemPool_t pool;
  uint64_t threshold, wanted = 1 << 30;
  if (!cudaDeviceGetDefaultMemPool(&pool, device) &&
      !cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold) && !threshold) {
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &wanted);
  }
  check(cudaThreadExchangeStreamCaptureMode(&mode));
}

inline void *allocate(size_t bytes, cudaStream_t stream) {
  int device;
  void *memory;
  check(cudaGetDevice(&device));
  if (device_allocator) {
    memory = device_allocator->allocate(device, bytes, stream);
    if (!memory) throw cudaErrorMemoryAllocation;
  } else {
    keep_pool_warm(device);
    check(cudaMallocAsync(&memory, bytes, stream));
  }
  return memory;
}

inline void release(void *memory, cudaStream_t stream) {
  if (device_allocator) device_allocator->release(memory);
  else cudaFreeAsync(memory, stream);
}

}  // namespace ow

// For this thread's later calls through this library. Null stands for the pool.
OW_API __attribute__((used)) inline void ow_use_device_allocator(
    const ow_device_allocator *allocator) {
  ow::device_allocator = allocator;
}

#endif
