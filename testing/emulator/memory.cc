// Allocations, copies and fills.
#include <sys/mman.h>

#include <map>
#include <memory>

#include "accesses.h"
#include "order.h"
#include "profile.h"
#include "regions.h"
#include "streams.h"

using namespace ow::emulation;

struct CUmemPoolHandle_st {
  uint64_t release_threshold;
};

namespace {

std::map<void *, size_t> mappings;
std::map<void *, std::shared_ptr<void>> stream_memory;
std::map<const char *, size_t> pinned;
CUmemPoolHandle_st pools[device_count];

// On one stream it could not race, so it is recorded only if another has work.
void transfer(void *to, const void *from, size_t bytes) {
  if (profile::is_on) return profile::count_transfer(to, from, bytes);
  if (is_idle() && !order::overlaps_other_work()) return;
  order::begin_launch(nullptr, {});
  order::begin_block({});
  order::run_thread(0);
  if (from) record_transfer(ow::races::READ, from, bytes);
  record_transfer(ow::races::WRITE, to, bytes);
}

bool is_pageable(const void *memory) {
  const char *byte = static_cast<const char *>(memory);
  const auto after = pinned.upper_bound(byte);
  const bool is_pinned =
      after != pinned.begin() && byte < std::prev(after)->first + std::prev(after)->second;
  return !is_pinned && is_host(memory);
}

}  // namespace

void ow::emulation::forbid_writes(const void *memory) {
  Region *region = region_at(reinterpret_cast<uintptr_t>(memory));
  region->space = Space::read_only, region->name = "an input's allocation";
}

// A large allocation is address space only, so that a very widely strided tensor costs just the
// pages that it touches.
cudaError_t cudaMalloc(void **memory, size_t bytes) {
  if (cudaError_t error = refuse_during_capture("cudaMalloc")) return error;
  if (!bytes) return *memory = nullptr, cudaSuccess;
  *memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | (bytes < 64 << 20 ? MAP_POPULATE : MAP_NORESERVE), -1, 0);
  if (*memory == MAP_FAILED) return fail(cudaErrorMemoryAllocation, "out of memory");
  mappings[*memory] = bytes;
  add_region(*memory, bytes, Space::global, "a tensor's allocation")->is_tensor = true;
  return cudaSuccess;
}

// It waits for the device, as CUDA's does.
cudaError_t cudaFree(void *memory) {
  if (cudaError_t error = refuse_during_capture("cudaFree")) return error;
  if (!is_idle()) cudaDeviceSynchronize();
  stream_memory.erase(memory);
  if (auto mapping = mappings.extract(memory)) {
    remove_region(memory);
    munmap(memory, mapping.mapped());
  }
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
  if (posix_memalign(memory, 256, bytes)) return fail(cudaErrorMemoryAllocation, "out of memory");
  pinned[static_cast<char *>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory) {
  const cudaError_t error = cudaDeviceSynchronize();
  if (pinned.erase(static_cast<char *>(memory))) free(memory);
  return error;
}

// From the heap, where AddressSanitizer guards it.
cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t stream) {
  if (posix_memalign(memory, 256, bytes)) return fail(cudaErrorMemoryAllocation, "out of memory");
  add_region(*memory, bytes, Space::global, "scratch memory");
  stream_memory[*memory].reset(*memory, [](void *own) { remove_region(own), free(own); });
  return profile::is_on ? cudaSuccess : cudaMemsetAsync(*memory, 0xff, bytes, stream);
}

// The memory goes when the stream, or the graph, is done with this step.
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) {
  auto owner = stream_memory.extract(memory);
  if (!owner) return fail(cudaErrorInvalidValue, "the memory is not from cudaMallocAsync");
  return enqueue(stream, [kept = owner.mapped()] {});
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
  *pool = &pools[device];
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void *value) {
  *static_cast<uint64_t *>(value) = pool->release_threshold;
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void *value) {
  pool->release_threshold = *static_cast<uint64_t *>(value);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { transfer(memory, nullptr, bytes), memset(memory, value, bytes); });
}

// CUDA takes the host's pageable bytes before it returns, except into a graph.
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  std::shared_ptr<char[]> staged;
  if (bytes && !is_captured(stream) && is_pageable(from)) {
    staged.reset(new char[bytes]);
    from = memcpy(staged.get(), from, bytes);
  }
  return enqueue(stream,
                 [=, kept = staged] { transfer(to, from, bytes), memcpy(to, from, bytes); });
}

cudaError_t cudaMemset(void *memory, int value, size_t bytes) {
  return refuse_during_capture("cudaMemset") ?: cudaMemsetAsync(memory, value, bytes);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return refuse_during_capture("cudaMemcpy")
             ?: cudaMemcpyAsync(to, from, bytes, kind) ?: cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemset2DAsync(void *memory, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  cudaError_t error =
      width > pitch ? fail(cudaErrorInvalidValue, "a row is longer than its pitch") : cudaSuccess;
  for (size_t y = 0; y < height && !error; y++)
    error = cudaMemsetAsync(static_cast<char *>(memory) + y * pitch, value, width, stream);
  return error;
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  cudaError_t error = width > std::min(to_pitch, from_pitch)
                          ? fail(cudaErrorInvalidValue, "a row is longer than its pitch")
                          : cudaSuccess;
  for (size_t y = 0; y < height && !error; y++) {
    error = cudaMemcpyAsync(static_cast<char *>(to) + y * to_pitch,
                            static_cast<const char *>(from) + y * from_pitch, width, kind, stream);
  }
  return error;
}
