// Shuffles, votes, atomics, shared memory, reductions and packs give CUDA's documented answers.
#include <stdio.h>

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/threads.cuh"

namespace {

struct State {
  int failed_line, arrivals, highest;
  float total;
  alignas(16) __half halves[32];
};

#define EXPECT(condition) \
  if (!(condition)) atomicMax(&state->failed_line, __LINE__)

__global__ void exchanges(State *state) {
  const int lane = threadIdx.x % 32;
  EXPECT(__shfl_sync(~0u, lane, 3, 8) == lane / 8 * 8 + 3);
  EXPECT(__shfl_up_sync(~0u, lane, 2, 16) == (lane % 16 < 2 ? lane : lane - 2));
  EXPECT(__shfl_down_sync(~0u, lane + 0.5, 5) == (lane > 26 ? lane : lane + 5) + 0.5);
  EXPECT(__shfl_xor_sync(~0u, lane, 9) == (lane ^ 9));
  EXPECT(__ballot_sync(~0u, lane % 4 == 1) == 0x22222222u);
  // The two halves of a warp exchange apart.
  const unsigned half_mask = lane < 16 ? 0xffffu : 0xffff0000u;
  EXPECT(bool(__all_sync(half_mask, lane < 20)) == (lane < 16));
  EXPECT(bool(__any_sync(half_mask, lane == 20)) == (lane >= 16));
  EXPECT(__syncthreads_count(threadIdx.x < 40) == 40);
}

__global__ void blocks(State *state) {
  const int count = blockDim.x * blockDim.y, rank = threadIdx.y * blockDim.x + threadIdx.x;
  int *shared = ow::dynamic_shared<int>();
  shared[rank] = rank + blockIdx.y;
  __syncthreads();
  EXPECT(shared[count - 1 - rank] == int(count - 1 - rank + blockIdx.y));
  EXPECT(ow::block_reduce(float(threadIdx.y + 1), ow::Sum()) == blockDim.x * (threadIdx.y + 1));
  EXPECT(ow::block_reduce(-1.0 - threadIdx.x, ow::Max()) == -1);
  EXPECT(ow::column_reduce(float(threadIdx.x), ow::Sum()) == blockDim.y * threadIdx.x);
}

__global__ void atomics(State *state) {
  OW_GRID_STRIDE(i, 1000) {
    atomicAdd(&state->arrivals, 1);
    atomicAdd(&state->total, 0.5f);
    atomicMax(&state->highest, int(i));
  }
  int64_t index = (int64_t(7) << 33) + 5;
  EXPECT(ow::take_digit(index, int64_t(1) << 33) == 5 && index == 7);
}

__global__ void packs(State *state) {
  const auto ramp = ow::make_pack<float, 8>([](int k) { return k + 1.0f; });
  for (int start = 0; start <= 8; start++) {
    for (int count = 7; count <= 8; count++) {
      for (__half &element : state->halves) element = __float2half_rn(-1);
      ow::store(state->halves + start, ramp, count);
      const auto back = ow::load<8>(state->halves + start, count);
      for (int k = 0; k < 8; k++) EXPECT(back.lane[k] == (k < count ? k + 1 : 0));
      EXPECT(ow::widen(state->halves[start + count]) == -1);
    }
  }
}

}  // namespace

int main() {
  State seen;
  const ow_status status = ow::guarded(0, [&] {
    ow::Stream stream(nullptr);
    State *state = stream.zeros<State>(1);
    stream.launch(exchanges, {dim3(2), dim3(64)}, state);
    for (dim3 threads : {dim3(4, 16), dim3(96, 3), dim3(1024)})
      stream.launch(blocks, {dim3(1, 2), threads, 64 * 1024}, state);
    stream.launch(atomics, {dim3(3), dim3(50)}, state);
    stream.launch(packs, {dim3(1), dim3(1)}, state);
    ow::check(cudaMemcpyAsync(&seen, state, sizeof seen, cudaMemcpyDeviceToHost, nullptr));
    ow::check(cudaStreamSynchronize(nullptr));
  });
  if (status) return fprintf(stderr, "%s\n", ow_last_error()), 1;
  printf("failed line %d; %d arrivals, highest %d, total %g\n", seen.failed_line, seen.arrivals,
         seen.highest, seen.total);
  return seen.failed_line || seen.arrivals != 1000 || seen.highest != 999 || seen.total != 500;
}
