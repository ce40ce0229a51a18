// The host side of a kernel: its stream and working memory.
#ifndef OPWRIGHT_CUDA_LAUNCH_CUH_
#define OPWRIGHT_CUDA_LAUNCH_CUH_

#include <vector>

#include "opwright/cuda/memory.cuh"
#include "opwright/task.h"

namespace ow {

struct Grid {
  dim3 blocks, threads;
  size_t shared_bytes = 0;      // for `extern __shared__`
  bool is_cooperative = false;  // all blocks run at once, and may wait for each other
};

// Enough blocks for one thread an item, within CUDA's limit. A grid-stride loop does the rest.
inline Grid grid_for(int64_t items, int threads = 256) {
  return {dim3(unsigned(ow_min_i64(ow_ceil_div(items, threads), INT32_MAX))), dim3(threads)};
}

// The limit belongs to the kernel, which other threads launch too, so it is always set to the most.
inline void allow_most_shared_memory(const void *kernel) {
  cudaFuncAttributes facts;
  check(cudaFuncGetAttributes(&facts, kernel));
  const int most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - int(facts.sharedSizeBytes);
  if (facts.maxDynamicSharedSizeBytes < most)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
}

// The caller's stream. Nothing here waits for the device, so a call can be captured in a graph.
class Stream {
 public:
  explicit Stream(void *handle) : stream_(static_cast<cudaStream_t>(handle)) {}
  Stream(const Stream &) = delete;
  ~Stream() {
    for (void *memory : scratch_) release(memory, stream_);
  }

  operator cudaStream_t() const { return stream_; }

  // As kernel<<<...>>>(args...), with an exception for an error, and any amount of shared memory.
  template <class... Params, class... Args>
  void launch(void (*kernel)(Params...), Grid grid, Args... args) {
    // Static shared memory counts towards the default limit of 48 KiB too.
    if (grid.shared_bytes > 16 * 1024) allow_most_shared_memory(reinterpret_cast<void *>(kernel));
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = grid.blocks;
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = stream_;
    config.attrs = &cooperative, config.numAttrs = grid.is_cooperative;
    check(cudaLaunchKernelEx(&config, kernel, args...));
  }

  // Uninitialised device memory that lasts until this call's kernels are done.
  template <class T>
  T *scratch(int64_t count) {
    scratch_.reserve(scratch_.size() + 1);
    scratch_.push_back(allocate(ow_max_i64(count, 1) * sizeof(T), stream_));
    return static_cast<T *>(scratch_.back());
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

}  // namespace ow

#endif
