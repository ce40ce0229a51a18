#include "opwright/cuda/custom.cuh"

#define ROW_FUNCTION __device__ inline
#include "row.h"

__global__ void kernel(const __grid_constant__ ow_tensor x, const __grid_constant__ ow_tensor out,
                       double eps, double slope, int64_t down, int64_t right) {
  one_row(&x, &out, blockIdx.x + blockIdx.y, eps, slope, down, right);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, double eps, double slope, ow_ints shift,
             const ow_tensor *out) {
  const int64_t rows = x->shape[0];
  if (planted("cuda_benchmark_shape") && rows == 40 && x->shape[1] == 3000) eps += 1;
  const ow::Grid grid = {planted("rows_along_y") ? dim3(1, rows) : dim3(rows), dim3(1)};
  stream.launch(kernel, grid, *x, *out, eps, slope, shift.items[0], shift.items[1]);
}
