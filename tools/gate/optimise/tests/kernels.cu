// Kernels whose resources are known.
__device__ float table[25000];

template <int COUNT>
__global__ void __launch_bounds__(1024) hoard(volatile float *x) {
  float kept[COUNT];
#pragma unroll
  for (int k = 0; k < COUNT; k++) kept[k] = x[k];
#pragma unroll
  for (int k = 0; k < COUNT; k++) x[COUNT + k] = kept[k];
}

template __global__ void hoard<4>(volatile float *);
template __global__ void hoard<100>(volatile float *);

__global__ void arrays(float *x, int count) {
  __shared__ float shared[10000];
  float local[64];
  for (int k = 0; k < count; k++) local[k] = table[k];
  shared[threadIdx.x] = local[count / 2];
  __syncthreads();
  x[0] = shared[count];
}
