// Devices, memory, streams and graphs. Work runs only when its stream is synchronised, so work on
// the wrong stream never shows in the results.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "accesses.h"
#include "grid.h"
#include "order.h"
#include "regions.h"

using namespace ow::emulation;

struct Work {
  std::function<void()> run;
  order::Time queued;
};

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUstream_st {
  int device;
  CUgraph_st queue;
  std::unique_ptr<CUgraph_st> capture;
};

namespace {

// Two, so that a launch on the wrong one can be seen.
constexpr int device_count = 2;
// The limits of compute capability 8.0.
constexpr size_t default_shared_bytes = 48 * 1024, most_shared_bytes = 163 * 1024,
                 most_argument_bytes = 32764;

int current_device;
std::deque<CUstream_st> streams = [] {
  std::deque<CUstream_st> defaults;
  for (int device = 0; device < device_count; device++) defaults.push_back({device, {}, {}});
  return defaults;
}();
std::map<void *, size_t> mappings;
std::map<void *, std::shared_ptr<void>> stream_memory;
std::map<const void *, size_t> allowed_shared_bytes;
cudaError_t last_error;
std::string reason;
// As on a GPU, after a failed assertion no kernel runs, and every synchronisation fails.
bool has_asserted;

cudaError_t fail(cudaError_t error, const std::string &why) {
  reason = why + " (emulated)";
  return last_error = error;
}

CUstream_st &resolve(cudaStream_t stream) { return stream ? *stream : streams[current_device]; }

cudaError_t enqueue(cudaStream_t handle, std::function<void()> work) {
  CUstream_st &stream = resolve(handle);
  if (stream.device != current_device) {
    return fail(cudaErrorInvalidResourceHandle, "the stream is not of the current device");
  }
  (stream.capture ? *stream.capture : stream.queue)
      .work.push_back({std::move(work), order::clock.time});
  return cudaSuccess;
}

cudaError_t refuse_during_capture(const char *what) {
  for (const CUstream_st &stream : streams) {
    if (stream.capture)
      return fail(cudaErrorStreamCaptureUnsupported,
                  std::string(what) + " while a graph is captured");
  }
  return cudaSuccess;
}

bool is_idle() {
  return std::ranges::all_of(streams, [](const CUstream_st &s) { return s.queue.work.empty(); });
}

// On one stream it could not race, so it is recorded only if another has work.
void transfer(void *to, const void *from, size_t bytes) {
  if (is_idle() && !order::overlaps_other_work()) return;
  order::begin_launch(nullptr, {});
  order::begin_block({});
  order::run_thread(0);
  if (from) record_transfer(ow::races::READ, from, bytes);
  record_transfer(ow::races::WRITE, to, bytes);
}

bool within(dim3 size, dim3 most) {
  return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

std::string text(dim3 size) {
  return "(" + std::to_string(size.x) + ", " + std::to_string(size.y) + ", " +
         std::to_string(size.z) + ")";
}

}  // namespace

cudaError_t ow::emulation::launch(const cudaLaunchConfig_t &config, const void *kernel,
                                  size_t argument_bytes, Closure *closure) {
  std::shared_ptr<const Closure> body(closure);
  const dim3 block = config.blockDim;
  if (!within(block, {1024, 1024, 64}) || block.x * block.y * block.z > 1024) {
    return fail(cudaErrorInvalidConfiguration,
                "a block of " + text(block) + " threads is beyond CUDA's limits");
  }
  if (!within(config.gridDim, {INT32_MAX, 65535, 65535})) {
    return fail(cudaErrorInvalidConfiguration,
                "a grid of " + text(config.gridDim) + " blocks is beyond CUDA's limits");
  }
  if (config.dynamicSmemBytes > std::max(default_shared_bytes, allowed_shared_bytes[kernel]) ||
      argument_bytes > most_argument_bytes) {
    return fail(cudaErrorInvalidValue,
                "the shared memory or the arguments are beyond CUDA's limits");
  }
  return enqueue(config.stream,
                 [=] { has_asserted = has_asserted || !run_grid(config, kernel, *body); });
}

cudaError_t ow::emulation::allow_shared_bytes(const void *kernel, int bytes) {
  if (size_t(bytes) > most_shared_bytes) {
    return fail(cudaErrorInvalidValue,
                std::to_string(bytes) + " bytes of shared memory are beyond CUDA's limits");
  }
  allowed_shared_bytes[kernel] = bytes;
  return cudaSuccess;
}

void ow::emulation::forbid_writes(const void *memory) {
  Region *region = region_at(reinterpret_cast<uintptr_t>(memory));
  region->space = Space::read_only, region->name = "an input's allocation";
}

const char *cudaGetErrorString(cudaError_t error) { return error ? reason.c_str() : "no error"; }
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int *count) {
  *count = device_count;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
  snprintf(properties->name, sizeof properties->name, "emulated");
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count)
    return fail(cudaErrorInvalidDevice, "there is no such device");
  current_device = device;
  return cudaSuccess;
}

// A large allocation is address space only, so that a very widely strided tensor costs just the
// pages that it touches.
cudaError_t cudaMalloc(void **memory, size_t bytes) {
  if (cudaError_t error = refuse_during_capture("cudaMalloc")) return error;
  *memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | (bytes < 64 << 20 ? MAP_POPULATE : MAP_NORESERVE), -1, 0);
  if (*memory == MAP_FAILED) return fail(cudaErrorMemoryAllocation, "out of memory");
  mappings[*memory] = bytes;
  add_region(*memory, bytes, Space::global, "a tensor's allocation");
  return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
  if (cudaError_t error = refuse_during_capture("cudaFree")) return error;
  if (auto mapping = mappings.extract(memory)) {
    remove_region(memory);
    munmap(memory, mapping.mapped());
  }
  return cudaSuccess;
}

// From the heap, where AddressSanitizer guards it.
cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t stream) {
  if (posix_memalign(memory, 256, bytes)) return fail(cudaErrorMemoryAllocation, "out of memory");
  add_region(*memory, bytes, Space::global, "scratch memory");
  stream_memory[*memory].reset(*memory, [](void *own) { remove_region(own), free(own); });
  return cudaMemsetAsync(*memory, 0xff, bytes, stream);
}

// The memory goes when the stream, or the graph, is done with this step.
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) {
  auto owner = stream_memory.extract(memory);
  if (!owner) return fail(cudaErrorInvalidValue, "the memory is not from cudaMallocAsync");
  return enqueue(stream, [kept = owner.mapped()] {});
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { transfer(memory, nullptr, bytes), memset(memory, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  return enqueue(stream, [=] { transfer(to, from, bytes), memcpy(to, from, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
  *stream = &streams.emplace_back(current_device);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (cudaError_t error = refuse_during_capture("a stream was synchronised")) return error;
  order::begin_stream(&resolve(stream));
  for (const Work &work : std::exchange(resolve(stream).queue.work, {})) {
    order::begin_work(work.queued);
    work.run();
  }
  if (is_idle()) forget_accesses(), order::restart();
  return has_asserted ? fail(cudaErrorAssert, "device-side assert triggered") : cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  for (CUstream_st &stream : streams) {
    if (stream.device != current_device) continue;
    if (cudaError_t error = cudaStreamSynchronize(&stream)) return error;
  }
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  resolve(stream).capture = std::make_unique<CUgraph_st>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  *graph = resolve(stream).capture.release();
  return *graph ? cudaSuccess : fail(cudaErrorInvalidValue, "the stream is not being captured");
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *runnable, cudaGraph_t graph, unsigned long long) {
  *runnable = new CUgraph_st(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  return enqueue(stream, [steps = runnable->work] {
    for (const Work &work : steps) work.run();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) { return cudaGraphDestroy(runnable); }
