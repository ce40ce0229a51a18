// Kernels whose counts are known, each on one line. counts_test.py has the answers.
#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/mma.cuh"

#define I (blockIdx.x * blockDim.x + threadIdx.x)

struct Unaligned {
  float x, y, z, w;
};

template <class T>
__global__ void copy(T *to, const T *from, int step, int shift) {
  to[I] = from[I * step + shift];
}

__global__ void members(float *to, const float4 *from) {
  const float4 v = from[I];
  to[I] = v.x + v.y + v.z + v.w;
}

__global__ void every_fourth(float *to) {
  if (threadIdx.x % 4 == 0) to[I] = 1;
}

__global__ void read_twice(float *to, const float *from, int count) {
  float sum = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (int k = threadIdx.x; k < count; k += 32) sum += from[k];
  }
  to[I] = sum;
}

template <class T>
__global__ void banks(T *to, int step) {
  extern __shared__ char bytes[];
  to[I] = reinterpret_cast<T *>(bytes)[threadIdx.x * step];
}

__global__ void matrices(unsigned *to, const uint4 *from, int pitch) {
  extern __shared__ uint4 runs[];
  ow::copy_async(runs + threadIdx.x * pitch, from + threadIdx.x);
  ow::commit_copies(), ow::wait_for_copies();
  unsigned x[4];
  ow::load_matrices(x, runs + threadIdx.x * pitch);
  to[I] = x[0];
}

template <class T>
T *fresh() {
  T *memory;
  ow::check(cudaMalloc(&memory, 1 << 20));
  return memory;
}

template <class T>
void launch_copy(int step = 1, int shift = 0) {
  copy<<<4, 64>>>(fresh<T>(), fresh<T>(), step, shift);
}

int main() {
  launch_copy<float>(), launch_copy<float>(1, 1), launch_copy<float>(2), launch_copy<float>(16);
  launch_copy<float>(0), launch_copy<char>(), launch_copy<float4>(), launch_copy<Unaligned>();
  members<<<4, 64>>>(fresh<float>(), fresh<float4>());
  every_fourth<<<4, 64>>>(fresh<float>());
  for (int count : {1 << 12, 1 << 17}) read_twice<<<1, 32>>>(fresh<float>(), fresh<float>(), count);
  for (int step : {0, 1, 2, 32, 33}) banks<<<1, 32, 8192>>>(fresh<float>(), step);
  for (int step : {1, 2}) banks<<<1, 32, 8192>>>(fresh<double>(), step);
  for (int pitch : {8, 9}) matrices<<<1, 32, 8192>>>(fresh<unsigned>(), fresh<uint4>(), pitch);
  ow::check(cudaMemset(fresh<char>(), 0, 6400));
  return cudaDeviceSynchronize();
}
