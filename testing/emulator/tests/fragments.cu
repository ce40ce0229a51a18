// mma.cuh has the layouts of CuTe's traits. Without this, a layout that a kernel and the emulator
// both have wrong would pass.
#include <cstdio>

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/mma.cuh"
#include "testing/emulator/tests/cute_layouts.h"

namespace {

__device__ int failed_line, checks;

#define EXPECT(condition) ((condition) ? atomicAdd(&checks, 1) : atomicMax(&failed_line, __LINE__))

// Small integers with no pattern, so that any exchange of two places changes some sum.
__device__ int entry(unsigned index, unsigned salt, int least) {
  return least + int((index * 2654435761u + salt) * (index + salt) >> 13) % 200;
}

template <class T, int A, int B>
__device__ void multiply(const int (&a_at)[32][A], const int (&b_at)[32][B],
                         const int (&c_at)[32][4]) {
  const int lane = threadIdx.x, least = std::is_same_v<T, uint8_t> ? 50 : -100;
  T left[A], right[B];
  for (int v = 0; v < A; v++) left[v] = T(entry(a_at[lane][v], 1, least));
  for (int v = 0; v < B; v++) right[v] = T(entry(b_at[lane][v], 2, least));
  std::conditional_t<ow::is_half<T>, float, int> c[4];
  for (int v = 0; v < 4; v++) c[v] = entry(c_at[lane][v], 3, least);
  unsigned a[4], b[2];
  memcpy(a, left, sizeof a), memcpy(b, right, sizeof b);
  ow::mma<T>(c, a, b[0], b[1]);
  for (int v = 0; v < 4; v++) {
    const int i = c_at[lane][v] % 16, j = c_at[lane][v] / 16;
    int sum = entry(c_at[lane][v], 3, least);
    for (int k = 0; k < 2 * A; k++) sum += entry(i + 16 * k, 1, least) * entry(j + 8 * k, 2, least);
    EXPECT(c[v] == sum);
  }
}

// The rows lie in an order of their own, since ldmatrix needs none.
template <bool TRANSPOSED, int V>
__device__ void load(const int (&from)[32][8], const int (&to)[32][V]) {
  __shared__ __align__(16) uint16_t rows[32][8];
  uint16_t *own = rows[threadIdx.x * 5 % 32], values[V];
  __syncwarp();
  for (int v = 0; v < 8; v++) own[v] = from[threadIdx.x][v];
  __syncwarp();
  unsigned fragment[V / 2];
  ow::load_matrices<TRANSPOSED>(fragment, own);
  memcpy(values, fragment, sizeof values);
  for (int v = 0; v < V; v++) EXPECT(values[v] == to[threadIdx.x][v]);
}

// 1 + 1.5 units in the last place would round up.
__device__ void cut_off() {
  const unsigned one = threadIdx.x % 4 ? 0 : 0x3f80, a[4] = {one, one}, small = 0x3440;
  float c[4] = {1, 1, 1, 1};
  ow::mma<__nv_bfloat16>(c, a, small, 0);
  EXPECT(c[0] == 1 + 0x1p-23f);
}

__global__ void check_all() {
  multiply<__half>(float16_a, float16_b, float16_c);
  multiply<__nv_bfloat16>(bfloat16_a, bfloat16_b, bfloat16_c);
  multiply<int8_t>(int8_a, int8_b, int8_c);
  multiply<uint8_t>(uint8_a, uint8_b, uint8_c);
  load<false>(plain1_from, plain1_to), load<true>(transposed1_from, transposed1_to);
  load<false>(plain2_from, plain2_to), load<true>(transposed2_from, transposed2_to);
  load<false>(plain4_from, plain4_to), load<true>(transposed4_from, transposed4_to);
  cut_off();
}

}  // namespace

int main() {
  int line, count;
  check_all<<<1, 32>>>();
  ow::check(cudaMemcpyFromSymbol(&line, failed_line, sizeof line));
  ow::check(cudaMemcpyFromSymbol(&count, checks, sizeof count));
  printf("failed line %d; %d checks passed\n", line, count);
  return count != 32 * (4 * 4 + 2 * (2 + 4 + 8) + 1);
}
