// A planned product of stacks, on the device. The terms of a sum follow each other along k.
#ifndef OPS_MATMUL_MULTIPLY_CUH_
#define OPS_MATMUL_MULTIPLY_CUH_

#include "opwright/cuda/gemm.cuh"
#include "opwright/cuda/space.cuh"
#include "stack.h"

template <class T>
struct StackProduct : ow::Gemm {
  ow_product first;
  ow::Space<3> kept, summed;

  OW_DEVICE float read(int t, const ow_matrix &x, int64_t batch, int64_t offset, int64_t k,
                       int64_t step) const {
    if (summed.size > 1) {
      int64_t term = k;
      k = ow::take_digit(term, first.k);
      offset += summed.offset(t, term);
    }
    return ow::widen(static_cast<const T *>(x.data)[kept.offset(t, batch) + offset + k * step]);
  }
  OW_DEVICE float a(int64_t batch, int64_t i, int64_t k) const {
    return read(LEFT, first.a, batch, i * first.a.row, k, first.a.column);
  }
  OW_DEVICE float b(int64_t batch, int64_t k, int64_t j) const {
    return read(RIGHT, first.b, batch, j * first.b.column, k, first.b.row);
  }
  OW_DEVICE void store(int64_t batch, int64_t i, int64_t j, float sum) const {
    const int64_t offset = kept.offset(RESULT, batch) + i * first.c.row + j * first.c.column;
    static_cast<T *>(first.c.data)[offset] = ow::narrow<T>(sum);
  }
};

template <class T>
void multiply(ow::Stream &stream, const stack_product &plan) {
  const ow_product &p = plan.first;
  const ow::Space<3> kept = plan.batches.kept, summed = plan.batches.summed;
  const ow::Gemm sizes = {kept.size,       p.m,          p.n,         p.k * summed.size,
                          p.a.column == 1, p.b.row == 1, p.c.row == 1};
  ow::gemm(stream, StackProduct<T>{sizes, p, kept, summed});
}

#endif
