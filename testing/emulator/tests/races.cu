// Kernels with one fault each, and right twins. The argument names the one to run; races_test.py
// has what each must print. Every faulty one runs to its end, and most give the right result.
#include <stdio.h>

#include <functional>
#include <map>
#include <string>

#include "cooperative_groups.h"
#include "cub/cub.cuh"
#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/mma.cuh"
#include "opwright/cuda/threads.cuh"

namespace {

constexpr int THREADS = 64, BLOCKS = 3;

template <class T>
__global__ void count_plainly(T *bins) {
  if (threadIdx.x == 0) bins[0] += 1;
}

__global__ void add_zero(int *bins, int zero) { bins[0] += zero; }
__global__ void count_volatile(volatile int *bins) { bins[0] = bins[0] + 1; }
__global__ void count_atomically(int *bins) { atomicAdd(&bins[threadIdx.x % 4], 1); }

__global__ void histogram(int *bins, bool is_atomic, bool waits) {
  __shared__ int own[4];
  if (threadIdx.x < 4) own[threadIdx.x] = 0;
  __syncthreads();
  if (is_atomic) atomicAdd(&own[threadIdx.x % 4], 1);
  else own[threadIdx.x % 4] += 1;
  if (waits) __syncthreads();
  if (threadIdx.x == THREADS - 1) atomicAdd(bins, own[3]);
}

__global__ void broadcast(int *out, bool waits) {
  __shared__ int value;
  if (threadIdx.x == 0) value = blockIdx.x;
  if (waits) __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = value;
}

// All threads read it, and the last of them then writes it.
__global__ void reuse(int *out, bool waits) {
  int *shared = ow::dynamic_shared<int>();
  if (threadIdx.x == 0) *shared = 1;
  __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = *shared;
  if (waits) __syncthreads();
  if (threadIdx.x == THREADS - 1) *shared = 2;
}

enum Wait { NOTHING, SHUFFLE, HALF_WARP, WARP };

__device__ void wait_for(Wait wait) {
  if (wait == SHUFFLE) __shfl_xor_sync(~0u, 0, 1);
  if (wait == HALF_WARP) __syncwarp(threadIdx.x % 32 < 16 ? 0xffffu : 0xffff0000u);
  if (wait == WARP) __syncwarp();
}

__global__ void swap(int *out, Wait wait, int distance) {
  __shared__ int values[THREADS];
  values[threadIdx.x] = 0;
  __syncthreads();
  values[threadIdx.x] = threadIdx.x;
  wait_for(wait);
  out[blockIdx.x * THREADS + threadIdx.x] = values[threadIdx.x ^ distance];
}

__global__ void overwrite(int *data, Wait wait) {
  int *own = data + blockIdx.x * THREADS;
  const int neighbour = own[threadIdx.x ^ 1];
  wait_for(wait);
  own[threadIdx.x] = neighbour;
}

template <class T>
__global__ void fill(T *out, int step) {
  out[blockIdx.x * step + threadIdx.x] = ow::narrow<T>(1);
}

__global__ void byte_under_word(uint8_t *out, int at) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *reinterpret_cast<uint4 *>(out) = {};
  if (blockIdx.x == 1 && threadIdx.x == 0) out[at] = 1;
}

__global__ void clear(char *out, int bytes) { memset(out + 5 * threadIdx.x, 0, bytes); }

// The last block to arrive sums the blocks' results, and resets the counter.
enum Fence { NO_FENCE, BLOCK_FENCE, BY_ONE, BY_ALL, NO_BARRIER };
__global__ void last_block(int *data, unsigned *arrivals, Fence fence) {
  __shared__ bool is_last;
  data[blockIdx.x * THREADS + threadIdx.x] = 1;
  if (fence == BY_ALL) __threadfence();
  if (fence != NO_BARRIER) __syncthreads();
  if (threadIdx.x == 0) {
    if (fence == BY_ONE || fence == NO_BARRIER) __threadfence();
    if (fence == BLOCK_FENCE) __threadfence_block();
    is_last = atomicInc(arrivals, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  for (unsigned k = 0; k < gridDim.x; k++)
    if (k != blockIdx.x)
      data[blockIdx.x * THREADS + threadIdx.x] += data[k * THREADS + threadIdx.x];
  if (threadIdx.x == 0) *arrivals = 0;
}

__global__ void locked(int *total, int *lock, bool fences) {
  if (threadIdx.x % 32) return;
  while (atomicCAS(lock, 0, 1)) continue;
  *total += 1;
  if (fences) __threadfence();
  atomicExch(lock, 0);
}

// Each block waits for the one that drew the ticket before its own.
__global__ void chain(int *sums, volatile int *ready, int *tickets) {
  const int own = atomicAdd(tickets, 1);
  while (own && !ready[own - 1]) continue;
  sums[own] = own ? sums[own - 1] + 1 : 1;
  __threadfence();
  ready[own] = 1;
}

__global__ void maximum_by_cas(int *most) {
  const int own = threadIdx.x * 7 % 11;
  for (int seen = *most; seen < own;) seen = atomicCAS(most, seen, own);
}

__global__ void slot_by_reading(int *count, int *out) {
  const int slot = *count;
  atomicAdd(count, 1);
  out[slot] = 1;
}

__device__ int launches;
__global__ void count_in_variable(bool is_atomic) {
  if (is_atomic) atomicAdd(&launches, 1);
  else launches++;
}

// The result ignores what is read past `written`.
template <bool IS_DYNAMIC>
__global__ void read_shared(float *out, int written, int from_block) {
  __shared__ float fixed[THREADS];
  float *values = IS_DYNAMIC ? ow::dynamic_shared<float>() : fixed;
  if (int(threadIdx.x) < written || int(blockIdx.x) != from_block) values[threadIdx.x] = 1;
  __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = fmaxf(fminf(values[threadIdx.x], 0), 0);
}

__global__ void add_to_unwritten() {
  __shared__ int total;
  atomicAdd(&total, 1);
}

struct Padded {
  char small;
  double large;
};
__global__ void copy_padded(Padded *out) {
  __shared__ Padded padded;
  if (threadIdx.x == 0) padded.small = 1, padded.large = 2;
  __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = padded;
}

int host_variable[4] = {1, 2, 3, 4};
const int host_constant[4] = {1, 2, 3, 4};
__constant__ int device_constant[4] = {1, 2, 3, 4};
struct Table {
  int values[4];
};

__global__ void look_up(int *out, const int *table) { out[threadIdx.x] = table[threadIdx.x % 4]; }

__device__ int pick(const int *table) { return table[threadIdx.x % 4]; }
template <class T>
__global__ void look_up_on_device(T *out, const __grid_constant__ Table table) {
  static constexpr int local[4] = {5, 6, 7, 8};
  out[threadIdx.x] = pick(device_constant) + pick(local) + pick(table.values) + "abcd"[*out & 3];
}

__global__ void share_local(int *out) {
  __shared__ int *pointer;
  int local = 1;
  if (threadIdx.x == 0) pointer = &local;
  __syncthreads();
  out[threadIdx.x] = *pointer;
  __syncthreads();
}

__global__ void overrun(int *out, bool in_shared, int count) {
  __shared__ int shared[4];
  int local[4];
  int *values = in_shared ? shared : local;
  for (int k = 0; k < count; k++) values[k] = k;
  *out = pick(values);
}

void on_two_streams(int *data, bool waits, bool copies) {
  cudaStream_t first, second;
  for (cudaStream_t *stream : {&first, &second})
    ow::check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  ow::check(cudaDeviceSynchronize());
  if (copies) ow::check(cudaMemsetAsync(data, 0, sizeof *data, first));
  else ow::Stream(first).launch(count_plainly<int>, {1, 1}, data);
  if (waits) ow::check(cudaStreamSynchronize(first));
  for (int k = 0; k < 2; k++) ow::Stream(second).launch(count_plainly<int>, {1, 1}, data);
}

enum Slip { NONE, NO_COMMIT, NO_WAIT, WAITS_FOR_OLDER, NO_SYNC_AFTER, NO_SYNC_BEFORE };

__global__ void pipeline(int *out, const uint4 *from, Slip slip) {
  __shared__ uint4 tile[THREADS];
  for (int turn = 0; turn < 2; turn++) {
    ow::copy_async(tile + threadIdx.x, from + threadIdx.x, 12);
    if (slip != NO_COMMIT) ow::commit_copies();
    if (slip == WAITS_FOR_OLDER) ow::wait_for_copies<1>();
    else if (slip != NO_WAIT) ow::wait_for_copies();
    if (slip != NO_SYNC_AFTER) __syncthreads();
    out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x].w;
    if (slip != NO_SYNC_BEFORE) __syncthreads();
  }
}

__global__ void copy_misaligned(const int *from) {
  ow::copy_async(ow::dynamic_shared<int>(), from + 1);
}

__global__ void load_from_global(const uint4 *from) {
  unsigned x[1];
  ow::load_matrices(x, from);
}

__global__ void multiply_in_half_a_warp() {
  float c[4] = {};
  if (threadIdx.x < 16) ow::mma<__half>(c, {}, 0, 0);
}

__global__ void reduce_twice(int *out, bool waits) {
  using Reduce = cub::BlockReduce<int, THREADS>;
  __shared__ Reduce::TempStorage storage;
  const int first = Reduce(storage).Sum(1);
  if (waits) __syncthreads();
  out[threadIdx.x] = first + Reduce(storage).Sum(2);
}

__global__ void pass_on(int *data, unsigned waiting) {
  data[blockIdx.x] = 1;
  if (blockIdx.x < waiting) cooperative_groups::this_grid().sync();
  data[BLOCKS + blockIdx.x] = waiting == 1 ? 0 : data[(blockIdx.x + 1) % BLOCKS];
}

__global__ void overrun_dynamic() { ow::dynamic_shared<int>()[threadIdx.x + 1] = 0; }

}  // namespace

int main(int argc, char **argv) {
  ow::Stream s(nullptr);
  int *data = s.zeros<int>(1 << 17), *more = s.zeros<int>(1 << 17), on_stack[4] = {};
  const std::vector<int> on_heap(4);
  const auto as = [&]<class T>(T) { return reinterpret_cast<T *>(data); };
  unsigned *arrivals = s.zeros<unsigned>(1);
  const ow::Grid grid = {BLOCKS, THREADS, THREADS * sizeof(int)}, block = {1, THREADS};
  const uint4 *runs = reinterpret_cast<uint4 *>(more);
#define RUN(...) [&] { s.launch(__VA_ARGS__); }
  const std::map<std::string, std::function<void()>> cases = {
      {"plain_add_between_blocks", RUN(count_plainly<int>, grid, data)},
      {"plain_add_of_zero", RUN(add_zero, block, data, 0)},
      {"volatile_add", RUN(count_volatile, block, data)},
      {"atomic_add", RUN(count_atomically, grid, data)},
      {"plain_add_in_two_launches",
       [&] {
         for (int k = 0; k < 2; k++) s.launch(count_plainly<int>, block, data);
       }},
      {"plain_histogram", RUN(histogram, grid, data, false, true)},
      {"histogram_read_early", RUN(histogram, grid, data, true, false)},
      {"histogram", RUN(histogram, grid, data, true, true)},
      {"broadcast_without_barrier", RUN(broadcast, grid, data, false)},
      {"broadcast", RUN(broadcast, grid, data, true)},
      {"reuse_without_barrier", RUN(reuse, grid, data, false)},
      {"reuse", RUN(reuse, grid, data, true)},
      {"swap_without_wait", RUN(swap, grid, data, NOTHING, 1)},
      {"swap_after_shuffle", RUN(swap, grid, data, SHUFFLE, 1)},
      {"swap_across_halves", RUN(swap, grid, data, HALF_WARP, 16)},
      {"swap_across_warps", RUN(swap, grid, data, WARP, 32)},
      {"swap_within_halves", RUN(swap, grid, data, HALF_WARP, 8)},
      {"swap_within_warps", RUN(swap, grid, data, WARP, 16)},
      {"overwrite_without_wait", RUN(overwrite, grid, data, NOTHING)},
      {"overwrite_after_shuffle", RUN(overwrite, grid, data, SHUFFLE)},
      {"overlapping_halves", RUN(fill<__half>, grid, as(__half()), THREADS - 1)},
      {"neighbouring_bytes", RUN(fill<uint8_t>, grid, as(uint8_t()), THREADS)},
      {"byte_under_word", RUN(byte_under_word, grid, as(uint8_t()), 15)},
      {"byte_beside_word", RUN(byte_under_word, grid, as(uint8_t()), 16)},
      {"overlapping_memsets", RUN(clear, block, as(char()), 6)},
      {"neighbouring_memsets", RUN(clear, block, as(char()), 5)},
      {"last_block_without_fence", RUN(last_block, grid, data, arrivals, NO_FENCE)},
      {"last_block_with_block_fence", RUN(last_block, grid, data, arrivals, BLOCK_FENCE)},
      {"last_block_without_barrier", RUN(last_block, grid, data, arrivals, NO_BARRIER)},
      {"last_block_fenced_by_one", RUN(last_block, {2000, THREADS}, data, arrivals, BY_ONE)},
      {"last_block_fenced_by_all", RUN(last_block, grid, data, arrivals, BY_ALL)},
      {"lock_without_fence", RUN(locked, grid, data, more, false)},
      {"lock", RUN(locked, {20000, THREADS}, data, more, true)},
      {"chain_of_flags", RUN(chain, {70000, 1}, data, more + 1, more)},
      {"maximum_by_cas", RUN(maximum_by_cas, grid, data)},
      {"slot_by_reading", RUN(slot_by_reading, grid, more, data)},
      {"plain_add_to_variable", RUN(count_in_variable, grid, false)},
      {"atomic_add_to_variable", RUN(count_in_variable, grid, true)},
      {"kernels_on_two_streams", [&] { on_two_streams(data, false, false); }},
      {"fill_on_another_stream", [&] { on_two_streams(data, false, true); }},
      {"streams_in_turn", [&] { on_two_streams(data, true, false); }},
      {"unwritten_static", RUN(read_shared<false>, grid, as(float()), THREADS - 1, 1)},
      {"unwritten_dynamic", RUN(read_shared<true>, grid, as(float()), THREADS - 1, 1)},
      {"unwritten_under_atomic", RUN(add_to_unwritten, grid)},
      {"written_static", RUN(read_shared<false>, grid, as(float()), THREADS, 1)},
      {"written_dynamic", RUN(read_shared<true>, grid, as(float()), THREADS, 1)},
      {"unwritten_padding", RUN(copy_padded, grid, as(Padded()))},
      {"host_stack", RUN(look_up, block, data, +on_stack)},
      {"host_stack_after_return",
       [&] {
         int gone[4] = {};
         s.launch(look_up, block, data, +gone);
       }},
      {"host_heap", RUN(look_up, block, data, on_heap.data())},
      {"host_variable", RUN(look_up, block, data, +host_variable)},
      {"host_constant", RUN(look_up, block, data, +host_constant)},
      {"host_local_constant",
       [&] {
         static const int table[4] = {1, 2};
         s.launch(look_up, block, data, +table);
       }},
      {"device_tables", RUN(look_up_on_device<int>, {1, 1}, data, Table{})},
      {"another_threads_local", RUN(share_local, block, data)},
      {"overrun_of_shared", RUN(overrun, {1, 1}, data, true, 5)},
      {"overrun_of_local", RUN(overrun, {1, 1}, data, false, 5)},
      {"pipeline", RUN(pipeline, block, data, runs, NONE)},
      {"copy_without_commit", RUN(pipeline, block, data, runs, NO_COMMIT)},
      {"copy_without_wait", RUN(pipeline, block, data, runs, NO_WAIT)},
      {"copy_with_wait_for_older", RUN(pipeline, block, data, runs, WAITS_FOR_OLDER)},
      {"copy_without_barrier", RUN(pipeline, block, data, runs, NO_SYNC_AFTER)},
      {"copy_over_readers", RUN(pipeline, block, data, runs, NO_SYNC_BEFORE)},
      {"copy_misaligned", RUN(copy_misaligned, grid, data)},
      {"matrices_from_global", RUN(load_from_global, block, runs)},
      {"mma_in_half_a_warp", RUN(multiply_in_half_a_warp, block)},
      {"storage_reused_at_once", RUN(reduce_twice, block, data, false)},
      {"storage_reused", RUN(reduce_twice, block, data, true)},
      {"grid_barrier", RUN(pass_on, {BLOCKS, 1, 0, true}, data, BLOCKS)},
      {"grid_without_barrier", RUN(pass_on, {BLOCKS, 1, 0, true}, data, 0)},
      {"grid_barrier_of_one_block", RUN(pass_on, {BLOCKS, 1, 0, true}, data, 1)},
      {"grid_barrier_in_plain_launch", RUN(pass_on, {BLOCKS, 1}, data, BLOCKS)},
      {"overrun_of_dynamic", RUN(overrun_dynamic, grid)},
      {"overrun_of_scratch", RUN(count_atomically, block, s.zeros<int>(3))},
  };
  if (argc == 1) {
    for (const auto &[name, run] : cases) puts(name.c_str());
    return 0;
  }
  cases.at(argv[1])();
  ow::check(cudaDeviceSynchronize());
}
