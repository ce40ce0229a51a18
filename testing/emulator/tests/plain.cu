// CUDA as its authors write it, with nothing of Opwright's. nvcc compiles this file too.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <cuda_runtime.h>
#include <math_constants.h>
#include <mma.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/functional>
#include <cuda/std/functional>
#include <vector>

namespace cg = cooperative_groups;

__device__ int failed_line, visits;
__constant__ float table[4];
extern __shared__ int outer[];

#define EXPECT(...) \
  if (!(__VA_ARGS__)) atomicMax(&failed_line, __LINE__)
#define CHECK(...)    \
  if (!(__VA_ARGS__)) \
  printf("line %d: %s\n", __LINE__, cudaGetErrorName(cudaGetLastError())), exit(1)
#define VISIT(kernel, ...) kernel##_visit<<<1, 1>>>(__VA_ARGS__)

struct Span {
  int first, last;
};

extern "C" __global__ void c_visit(const float *nothing, Span span, int step = 5) {
  EXPECT(!nothing && span.last - span.first == step);
  visits++;
}

namespace kernels {

template <int N, class T = float>
static __global__ void __launch_bounds__(64) typed(T value);

template <int N, class T>
static __global__ void __launch_bounds__(64) typed(T value) {
  value += threadIdx.x;  // each thread has its own
  EXPECT(sizeof(T) == N && value == threadIdx.x + 1);
  atomicAdd(&visits, threadIdx.x == 0);
}

}  // namespace kernels

__global__ void plain_visit() { visits++; }

__device__ __noinline__ int mirrored(int k) { return outer[blockDim.x - 1 - k]; }

template <class T>
__global__ void shared_memory() {
  extern __shared__ __align__(sizeof(T)) unsigned char bytes[];
  __shared__ extern int rows[][8];
  static __shared__ int last;
  reinterpret_cast<T *>(bytes)[threadIdx.x] = threadIdx.x;
  if (threadIdx.x == 63) last = 63;
  __syncthreads();
  const auto read = [=](int k) { return rows[k / 8][k % 8]; };
  EXPECT(mirrored(threadIdx.x) + read(threadIdx.x) == last);
}

__global__ void halves() {
  const half big = __float2half(2048), one = __int2half_rn(1);
  EXPECT(__half2float(big + one + one) == 2048 && __hgt(__hfma(one, one + one, big), big));
  half2 pair = __hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3), __halves2half2(one, -one));
  pair *= __lowhigh2highlow(pair);
  EXPECT(__low2float(pair) == 20 && __hbeq2(h2sqrt(pair * pair), pair));
  const __nv_bfloat162 wide = __hadd2(__floats2bfloat162_rn(256, 2), __float2bfloat162_rn(1));
  EXPECT(__bfloat1622float2(wide).x == 256 && __bfloat16_as_ushort(wide.y) == 0x4040);
  EXPECT(float(__double2bfloat16(1 + 0x1p-8 + 0x1p-40)) == 1 + 0x1p-7f);
  EXPECT(__high2float(__shfl_xor_sync(~0u, __floats2half2_rn(0, threadIdx.x), 1)) ==
         (threadIdx.x ^ 1));
  EXPECT(__float2int_rz(CUDART_INF_F) == INT_MAX && __float2int_rn(2.5f) == 2 &&
         __brev(1) == 1u << 31);
  __shared__ half2 total;
  if (threadIdx.x == 0) total = __float2half2_rn(0);
  __syncwarp();
  atomicAdd(&total, __floats2half2_rn(1, 2));
  __syncwarp();
  EXPECT(__high2float(total) == 64);
}

__global__ void lanes() {
  const unsigned lane = threadIdx.x;
  EXPECT(__match_any_sync(~0u, lane % 2) == 0x55555555u << lane % 2);
  EXPECT(__reduce_add_sync(~0u, lane) == 496 && __reduce_max_sync(~0u, lane) == 31);
  if (lane % 4 == 0) EXPECT(!(__activemask() & 0xeeeeeeee));
}

__global__ void groups() {
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(cg::tiled_partition<32>(block));
  const int rank = block.thread_rank(), own = tile.thread_rank(), first = rank - own;
  EXPECT(rank == int(threadIdx.y * 16 + threadIdx.x) && own == rank % 8);
  EXPECT(int(tile.meta_group_rank()) == rank % 32 / 8 && tile.meta_group_size() == 4);
  EXPECT(tile.shfl(rank, 3) == first + 3 && tile.shfl_down(rank, 2) == (own < 6 ? rank + 2 : rank));
  EXPECT(tile.ballot(own > 5) == 0xc0 && tile.any(own == 7) && !tile.all(own));
  EXPECT(cg::reduce(tile, rank, cg::plus<int>()) == 8 * first + 28);
  EXPECT(cg::reduce(tile, float(rank), cg::greater<float>()) == first + 7);
  EXPECT(cg::inclusive_scan(tile, 2) == 2 * own + 2 && cg::exclusive_scan(tile, 2) == 2 * own);
  __shared__ int ranks[64];
  ranks[rank] = rank;
  tile.sync();
  EXPECT(ranks[rank ^ 7] == (rank ^ 7));
  cg::sync(block);
  EXPECT(ranks[63 - rank] == 63 - rank);
}

__global__ void whole_grid(int *counts) {
  const cg::grid_group grid = cg::this_grid();
  __shared__ int own;
  if (threadIdx.x == 0) own = counts[blockIdx.x] = blockIdx.x;
  __syncthreads();
  grid.sync();
  const int next = counts[(blockIdx.x + 1) % gridDim.x];
  grid.sync();
  if (threadIdx.x == 0) counts[blockIdx.x] = next;
  EXPECT(own == int(blockIdx.x) && next == int((own + 1) % gridDim.x));
}

struct Running {
  int total;
  __device__ int operator()(int aggregate) { return (total += aggregate) - aggregate; }
};

template <int THREADS>
__global__ void collectives() {
  using Reduce = cub::BlockReduce<int, THREADS>;
  using Scan = cub::BlockScan<int, THREADS>;
  using Pair = cub::KeyValuePair<int, float>;
  __shared__ union {
    typename Reduce::TempStorage reduce;
    typename Scan::TempStorage scan;
  } storage;
  const int t = threadIdx.x;
  int items[2] = {1, 2}, result = Reduce(storage.reduce).Sum(t), all;
  EXPECT(t || result == THREADS * (THREADS - 1) / 2);
  __syncthreads();
  result = Reduce(storage.reduce).Reduce(t, cuda::maximum<>{}, 37);
  EXPECT(t || result == 36);
  __syncthreads();
  result = Reduce(storage.reduce).Sum(items);
  EXPECT(t || result == 3 * THREADS);
  const Pair best = cub::BlockReduce<Pair, THREADS>().Reduce(Pair{t, float(t % 35)}, cub::ArgMax());
  EXPECT(t || best.key == 34);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, items, all);
  EXPECT(items[0] == 3 * t && items[1] == 3 * t + 1 && all == 3 * THREADS);
  __syncthreads();
  Scan(storage.scan).InclusiveScan(t % 40, result, cuda::maximum<>{});
  EXPECT(result == min(t, 39));
  Running running = {7};
  for (int round = 0; round < 2; round++) {
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(1, result, running);
    EXPECT(result == 7 + round * THREADS + t);
  }
  if (t >= 32) return;
  __shared__ cub::WarpReduce<float, 16>::TempStorage sums[2];
  __shared__ cub::WarpScan<int>::TempStorage scan;
  const float sum = cub::WarpReduce<float, 16>(sums[t / 16]).Sum(t);
  EXPECT(t % 16 || sum == 120 + 16 * t);
  cub::WarpScan<int>(scan).ExclusiveScan(2, result, 5, cuda::std::plus<>{}, all);
  EXPECT(result == 5 + 2 * t && all == 64);
}

template <class T, class Sum, int M, int N, int K = 16, class Stored = T>
__global__ void products() {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) Stored a[M][32], b[N][32];
  __shared__ __align__(32) Sum c[M][N];
  const int lane = threadIdx.x;
  for (int i = 0; i < M; i++) a[i][lane] = (i + 2 * lane) % 5 - 2;
  for (int j = 0; j < N; j++) b[j][lane] = (j * lane) % 7 - 3;
  __syncwarp();
  fragment<matrix_a, M, N, K, T, row_major> left;
  fragment<matrix_b, M, N, K, T, col_major> right;
  fragment<accumulator, M, N, K, Sum> sums;
  fill_fragment(sums, Sum(1));
  for (int k = 0; k < 32; k += K) {
    load_matrix_sync(left, &a[0][k], 32);
    load_matrix_sync(right, &b[0][k], 32);
    mma_sync(sums, left, right, sums);
  }
  for (int e = 0; e < sums.num_elements; e++) sums.x[e] *= Sum(2);
  store_matrix_sync(*c, sums, N, mem_row_major);
  __syncwarp();
  for (int at = lane; at < M * N; at += 32) {
    float sum = 1;
    for (int k = 0; k < 32; k++) sum += float(a[at / N][k]) * float(b[at % N][k]);
    EXPECT(float(c[at / N][at % N]) == 2 * sum);
  }
}

__global__ void pipelined(const float *from) {
  __shared__ float tile[32];
  __pipeline_memcpy_async(tile + threadIdx.x, from + threadIdx.x, sizeof(float));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  EXPECT(tile[threadIdx.x] == (threadIdx.x % 8 < 4 ? table[threadIdx.x % 8] : 0));
}

void launch_in_every_way(cudaStream_t stream) {
  void (*pointers[])() = {plain_visit}, (*pointer)() = plain_visit;
  VISIT(c, NULL, {2, 7});
  c_visit<<<dim3(1), 1, 0, stream>>>(0, Span{1, 2}, 1);
  // clang-format off
  ::kernels::typed<8><<<(8 >> 3),
                        64, 0, stream>>>(
      1.0);
  kernels::typed<(5 > 2) * 4, int> <<< 1, sizeof(std::vector<int>) >>> (1);
  if (stream) (*pointer)<<<1, 1>>>();
  stream ? pointers[0]<<<1, 1>>>() : plain_visit<<<9, 1>>>();
  // clang-format on
  CHECK(strlen("a<<<1, 1>>>() __global__") == 24 && !cudaGetLastError());
  kernels::typed<4><<<1, 65>>>(1.0f);
  CHECK(cudaPeekAtLastError() && cudaGetLastError() && !cudaGetLastError());
}

void use_memory(cudaStream_t stream) {
  float values[4] = {1, 2, 3, 4}, *rows, *copy;
  CHECK(!cudaMemcpyToSymbolAsync(table, values, sizeof values, 0, cudaMemcpyHostToDevice, stream));
  CHECK(!cudaMalloc(&rows, 16 * sizeof(float)) && !cudaMallocAsync(&copy, 128, stream));
  for (int y = 0; y < 4; y++)
    CHECK(!cudaMemcpyAsync(rows + 4 * y, values, sizeof values, cudaMemcpyHostToDevice, stream));
  values[0] = 9;  // too late to matter
  CHECK(!cudaMemcpy2DAsync(copy, 32, rows, 16, 16, 4, cudaMemcpyDeviceToDevice, stream));
  CHECK(!cudaMemset2DAsync(copy + 4, 32, 0, 16, 4, stream));
  pipelined<<<1, 32, 0, stream>>>(copy);
  CHECK(!cudaMemcpy(values, copy + 8, sizeof values, cudaMemcpyDeviceToHost) && values[0] == 1);

  cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config = {dim3(5), dim3(256), 0, stream, &cooperative, 1};
  CHECK(!cudaLaunchKernelEx(&config, whole_grid, reinterpret_cast<int *>(rows)));
  CHECK(!cudaFreeAsync(copy, stream) && !cudaFree(rows));
}

int main() {
  cudaStream_t stream;
  cudaEvent_t done;
  CHECK(!cudaStreamCreate(&stream) && !cudaEventCreate(&done));
  launch_in_every_way(stream);
  use_memory(stream);
  CHECK(!cudaFuncSetAttribute(shared_memory<int>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              60000));
  shared_memory<int><<<2, 64, 60000>>>();
  halves<<<1, 32>>>();
  lanes<<<1, 32>>>();
  groups<<<1, dim3(16, 4)>>>();
  collectives<128><<<1, 128>>>();
  collectives<70><<<2, 70>>>();
  products<half, float, 16, 16><<<1, 32>>>();
  products<half, half, 32, 8><<<1, 32>>>();
  products<__nv_bfloat16, float, 8, 32><<<1, 32>>>();
  products<signed char, int, 16, 16><<<1, 32>>>();
  products<nvcuda::wmma::precision::tf32, float, 16, 16, 8, float><<<1, 32>>>();
  CHECK(!cudaGetLastError() && !cudaEventRecord(done) && !cudaEventSynchronize(done));
  int line, count;
  CHECK(!cudaMemcpyFromSymbol(&line, failed_line, 4) && !cudaMemcpyFromSymbol(&count, visits, 4));
  printf("failed line %d; %d visits\n", line, count);
  return line || count != 6 || cudaEventDestroy(done) || cudaStreamDestroy(stream);
}
