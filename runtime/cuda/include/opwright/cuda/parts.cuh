// Lets several blocks share one long row, so that a few rows fill the card. blockIdx.y numbers a
// row's parts, and the launch is cooperative.
#ifndef OPWRIGHT_CUDA_PARTS_CUH_
#define OPWRIGHT_CUDA_PARTS_CUH_

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/threads.cuh"

namespace ow {

// A kernel takes this by value. Each function is for the whole grid, whose blocks are whole warps
// along x, and does nothing if there is one part.
class Parts {
 public:
  // A barrier of the grid takes as long as one block needs for a row of about this length.
  static constexpr int64_t shortest_row = 16384, shortest_part = 2048;

  Parts() = default;

  // `grid` has a block for each row, of which `resident` surely fit on a multiprocessor.
  Parts(Stream &stream, Grid &grid, int64_t length, int resident) {
    if (length < shortest_row) return;
    const int64_t multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
    if (2 * int64_t(grid.blocks.x) > multiprocessors) return;
    grid.blocks.y = ow_min_i64(resident * multiprocessors / grid.blocks.x, length / shortest_part);
    grid.is_cooperative = true;
    arrivals_ = stream.zeros<unsigned>(1);
    values_ = stream.scratch<double>(2 * grid.blocks.x * grid.blocks.y);
  }

  OW_DEVICE explicit operator bool() const { return values_; }

  // Combines one value of each of the row's blocks, in the same order for all of them.
  template <class R, class Op>
  OW_DEVICE R reduce(R of_block, Op op) const {
    return values_ ? combine(of_block, op, blockIdx.x * gridDim.y, gridDim.y) : of_block;
  }

  // Of all rows.
  OW_DEVICE bool any(bool of_block) const {
    return values_ ? combine(float(of_block), Sum(), 0, gridDim.x * gridDim.y) : of_block;
  }

 private:
  // No block gets two barriers ahead of another, so two sets of values are enough.
  template <class R, class Op>
  OW_DEVICE R combine(R own, Op op, unsigned first, unsigned count) const {
    double *values = values_ + turns_++ % 2 * gridDim.x * gridDim.y;
    if (threadIdx.x == 0) values[blockIdx.x * gridDim.y + blockIdx.y] = own;
    wait_for_grid();
    R total = Op::identity;
#pragma unroll 1
    for (unsigned k = threadIdx.x; k < count; k += blockDim.x)
      total = op(total, R(__ldcg(values + first + k)));
    return block_reduce(total, op);
  }

  // As this_grid().sync(), whose header would double the time that nvcc takes.
  OW_DEVICE void wait_for_grid() const {
#ifdef OW_EMULATED
    emulation::synchronise_grid(__FILE__, __LINE__);
#else
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(arrivals_, 1);
      while (*static_cast<volatile unsigned *>(arrivals_) < turns_ * gridDim.x * gridDim.y) {
      }
      __threadfence();
    }
    __syncthreads();
#endif
  }

  unsigned *arrivals_ = nullptr;
  double *values_ = nullptr;
  mutable unsigned turns_ = 0;
};

}  // namespace ow

#endif
