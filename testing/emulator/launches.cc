// Checks a launch against CUDA's limits, and queues it.
#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "grid.h"
#include "streams.h"
#include "symbols.h"

namespace ow::emulation {
namespace {

constexpr size_t most_argument_bytes = 32764;

struct Configuration {
  cudaLaunchConfig_t config;
  bool is_cooperative;
};

// A launch's arguments may make launches of their own.
std::vector<Configuration> configured;
cudaError_t latest_error;
std::map<uintptr_t, size_t> allowed_shared_bytes;

bool within(dim3 size, const int (&most)[3]) {
  return size.x - 1 < unsigned(most[0]) && size.y - 1 < unsigned(most[1]) &&
         size.z - 1 < unsigned(most[2]);
}

std::string text(dim3 size) {
  return "(" + std::to_string(size.x) + ", " + std::to_string(size.y) + ", " +
         std::to_string(size.z) + ")";
}

// `code` is any address in the kernel.
size_t most_shared_bytes(const void *code) {
  static std::map<const void *, uintptr_t> kernels;
  uintptr_t &kernel = kernels[code];
  if (!kernel) kernel = symbol_at(reinterpret_cast<uintptr_t>(code)).value().begin;
  return allowed_shared_bytes.try_emplace(kernel, properties().sharedMemPerBlock).first->second;
}

cudaError_t check(const Configuration &given, const void *kernel, size_t argument_bytes,
                  int most_threads) {
  const cudaDeviceProp &card = properties();
  const dim3 grid = given.config.gridDim, block = given.config.blockDim;
  const size_t shared_bytes = given.config.dynamicSmemBytes;
  const int threads = block.x * block.y * block.z;
  if (card.major < 8) return fail(cudaErrorNoKernelImageForDevice, "there is no kernel image");
  if (!within(block, card.maxThreadsDim) || threads > card.maxThreadsPerBlock) {
    return fail(cudaErrorInvalidConfiguration,
                "a block of " + text(block) + " threads is beyond CUDA's limits");
  }
  if (most_threads && threads > most_threads) {
    return fail(cudaErrorInvalidValue,
                "a block of " + text(block) + " threads is beyond the kernel's __launch_bounds__");
  }
  if (!within(grid, card.maxGridSize)) {
    return fail(cudaErrorInvalidConfiguration,
                "a grid of " + text(grid) + " blocks is beyond CUDA's limits");
  }
  if ((shared_bytes && shared_bytes > most_shared_bytes(kernel)) ||
      argument_bytes > most_argument_bytes) {
    return fail(cudaErrorInvalidValue,
                "the shared memory or the arguments are beyond CUDA's limits");
  }
  if (given.is_cooperative &&
      double(grid.x) * grid.y * grid.z >
          card.multiProcessorCount * resident_blocks(threads, shared_bytes)) {
    return fail(cudaErrorCooperativeLaunchTooLarge,
                "the " + text(grid) + " blocks of a cooperative launch cannot all run at once");
  }
  return cudaSuccess;
}

}  // namespace

void configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  configure(cudaLaunchConfig_t{grid, block, shared_bytes, stream});
}

void configure(const cudaLaunchConfig_t &config) {
  configured.push_back({config, std::any_of(config.attrs, config.attrs + config.numAttrs,
                                            [](auto &each) { return each.val.cooperative; })});
}

void launch(Closure *closure, int most_threads, int, int) {
  const std::shared_ptr<const Closure> body(closure);
  const void *kernel = __builtin_return_address(0);
  if (configured.empty()) {
    latest_error = fail(cudaErrorInvalidConfiguration, "a kernel was called without <<<...>>>");
    return;
  }
  const Configuration given = configured.back();
  configured.pop_back();
  latest_error = check(given, kernel, body->bytes() - sizeof(Closure), most_threads);
  if (latest_error) return;
  latest_error = enqueue(given.config.stream, [=] {
    has_asserted = has_asserted || !run_grid(given.config, given.is_cooperative, kernel, *body);
  });
}

cudaError_t error_of_launch() { return latest_error; }

cudaError_t set_attribute(const void *kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (size_t(value) > properties().sharedMemPerBlockOptin) {
    return fail(cudaErrorInvalidValue,
                std::to_string(value) + " bytes of shared memory are beyond CUDA's limits");
  }
  allowed_shared_bytes[reinterpret_cast<uintptr_t>(kernel)] = value;
  return cudaSuccess;
}

cudaError_t get_attributes(const void *kernel, cudaFuncAttributes *attributes) {
  *attributes = {0, int(most_shared_bytes(kernel)), properties().maxThreadsPerBlock};
  return cudaSuccess;
}

int resident_blocks(int threads, size_t shared_bytes) {
  const cudaDeviceProp &card = properties();
  return std::min({32, card.maxThreadsPerMultiProcessor / std::max(threads, 1),
                   int((card.sharedMemPerBlockOptin + 1024) / (shared_bytes + 1024))});
}

}  // namespace ow::emulation
