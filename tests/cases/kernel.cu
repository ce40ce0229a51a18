#include "opwright/cuda/custom.cuh"

#define ROW_FUNCTION __device__ inline
#include "row.h"

__global__ void kernel(const __grid_constant__ ow_tensor x, const __grid_constant__ ow_tensor out,
                       double eps, double slope, int64_t down, int64_t right) {
  const int64_t row = blockIdx.x + int64_t(blockIdx.y) * gridDim.x;
  if (row < x.shape[0]) one_row(&x, &out, row, eps, slope, down, right);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, double eps, double slope, ow_ints shift,
             const ow_tensor *out) {
  const int64_t rows = x->shape[0];
  if (planted("cuda_benchmark_shape") && rows == 40 && x->shape[1] == 3000) eps += 1;
  const bool in_tiles = planted("tiles_along_y");
  const dim3 blocks = planted("rows_along_y") ? dim3(1, rows)
                      : in_tiles              ? dim3(32, ow_ceil_div(rows, 32))
                                              : dim3(rows);
  const ow::Grid grid = {blocks, dim3(1)};
  stream.launch(kernel, grid, *x, *out, eps, slope, shift.items[0], shift.items[1]);
}
