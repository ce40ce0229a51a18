// The host side of a kernel: its device, stream, working memory and errors.
#ifndef OPWRIGHT_CUDA_LAUNCH_CUH_
#define OPWRIGHT_CUDA_LAUNCH_CUH_

#include <cuda_runtime.h>

#include <new>
#include <vector>

#include "opwright/op.h"
#include "opwright/task.h"

namespace ow {

struct Grid {
  dim3 blocks, threads;
  size_t shared_bytes = 0;  // for dynamic_shared()
};

// Enough blocks for one thread an item, within CUDA's limit. A grid-stride loop does the rest.
inline Grid grid_for(int64_t items, int threads = 256) {
  return {dim3(unsigned(ow_min_i64(ow_ceil_div(items, threads), INT32_MAX))), dim3(threads)};
}

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw error;
}

// Makes a device current, and restores the caller's afterwards.
class OnDevice {
 public:
  explicit OnDevice(int device) : device_(device) {
    check(cudaGetDevice(&before_));
    check(cudaSetDevice(device));  // even if unchanged: a fresh thread has no context yet
  }
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() {
    if (before_ != device_) cudaSetDevice(before_);
  }

 private:
  int device_, before_;
};

// The caller's stream. Nothing here waits for the device, so a call can be captured in a graph.
class Stream {
 public:
  explicit Stream(void *handle) : stream_(static_cast<cudaStream_t>(handle)) {}
  Stream(const Stream &) = delete;
  ~Stream() {
    for (void *memory : scratch_) cudaFreeAsync(memory, stream_);
  }

  // Stands for kernel<<<...>>>(args...), which a host compiler could not read.
  template <class... Params, class... Args>
  void launch(void (*kernel)(Params...), Grid grid, Args... args) {
    if (grid.shared_bytes > 48 * 1024) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 int(grid.shared_bytes)));
    }
    cudaLaunchConfig_t config = {};
    config.gridDim = grid.blocks;
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, args...));
  }

  // Uninitialised device memory that lasts until this call's kernels are done.
  template <class T>
  T *scratch(int64_t count) {
    scratch_.reserve(scratch_.size() + 1);
    void *memory;
    check(cudaMallocAsync(&memory, ow_max_i64(count, 1) * sizeof(T), stream_));
    scratch_.push_back(memory);
    return static_cast<T *>(memory);
  }

  template <class T>
  T *zeros(int64_t count) {
    return clear(scratch<T>(count), count);
  }

  template <class T>
  T *clear(T *memory, int64_t count) {
    check(cudaMemsetAsync(memory, 0, count * sizeof(T), stream_));
    return memory;
  }

 private:
  cudaStream_t stream_;
  std::vector<void *> scratch_;
};

// Runs `body` with `device` current, and turns a CUDA error into a status.
template <class Body>
ow_status guarded(int device, Body body) {
  try {
    OnDevice current(device);
    body();
    return OW_OK;
  } catch (cudaError_t error) {
    cudaGetLastError();  // or the next call would be blamed for it
    return ow_fail(error == cudaErrorMemoryAllocation ? OW_MEMORY_ERROR : OW_DEVICE_ERROR,
                   "CUDA error %d on cuda:%d: %s", int(error), device, cudaGetErrorString(error));
  } catch (const std::bad_alloc &) {
    return ow_fail(OW_MEMORY_ERROR, "out of host memory");
  }
}

}  // namespace ow

#endif
