// Launches. As under nvcc, a launch sets its configuration and then calls the kernel's host side.
#ifndef OPWRIGHT_EMULATION_LAUNCH_H_
#define OPWRIGHT_EMULATION_LAUNCH_H_

enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
  cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1 };
enum { cudaSharedmemCarveoutMaxL1 = 0, cudaSharedmemCarveoutMaxShared = 100 };
enum cudaLaunchAttributeID { cudaLaunchAttributeCooperative = 2 };

struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  union {
    int cooperative;
  } val;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute *attrs;
  unsigned numAttrs;
};

struct cudaFuncAttributes {
  size_t sharedSizeBytes;  // the emulator does not know it
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock;
};

namespace ow::emulation {

// A kernel's body, with the arguments that it uses.
struct Closure {
  virtual ~Closure() = default;
  virtual void run() const = 0;
  virtual size_t bytes() const = 0;
};

template <class F>
struct ClosureOf : Closure {
  F f;
  explicit ClosureOf(const F &f) : f(f) {}
  // Each thread has its own arguments. All is inlined, as by nvcc: GCC traces no access to a call's
  // argument or result.
  __attribute__((flatten)) void run() const override {
    F own = f;
    own();
  }
  size_t bytes() const override { return sizeof *this; }
};

template <class F>
Closure *closure_of(const F &f) {
  return new ClosureOf<F>(f);
}

void configure(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr);
void configure(const cudaLaunchConfig_t &config);
// Only a kernel calls this, with its __launch_bounds__. It takes ownership of `closure`.
void launch(Closure *closure, int most_threads = 0, int least_blocks = 0, int cluster_blocks = 0);
cudaError_t error_of_launch();

cudaError_t set_attribute(const void *kernel, cudaFuncAttribute attribute, int value);
cudaError_t get_attributes(const void *kernel, cudaFuncAttributes *attributes);
// As far as threads and dynamic shared memory limit them.
int resident_blocks(int threads, size_t shared_bytes);

}  // namespace ow::emulation

template <class... Params, class... Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Params...),
                               Args &&...args) {
  ow::emulation::configure(*config);
  kernel(static_cast<Args &&>(args)...);
  return ow::emulation::error_of_launch();
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute attribute, int value) {
  return ow::emulation::set_attribute((const void *)kernel, attribute, value);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *kernel) {
  return ow::emulation::get_attributes((const void *)kernel, attributes);
}

template <class Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel *, cudaFuncCache) {
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel, int threads,
                                                          size_t shared_bytes) {
  *blocks = ow::emulation::resident_blocks(threads, shared_bytes);
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *blocks, int *threads, Kernel,
                                               size_t shared_bytes = 0, int most_threads = 0) {
  *threads = most_threads ? most_threads : 1024;
  const cudaError_t error = cudaDeviceGetAttribute(blocks, cudaDevAttrMultiProcessorCount, 0);
  *blocks *= ow::emulation::resident_blocks(*threads, shared_bytes);
  return error;
}

#endif
