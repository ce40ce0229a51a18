// The tensor cores' instructions, for opwright/cuda/mma.cuh and mma.h.
#ifndef OPWRIGHT_EMULATION_TENSOR_CORES_H_
#define OPWRIGHT_EMULATION_TENSOR_CORES_H_

#include "cuda_runtime.h"

#pragma GCC visibility push(default)
namespace ow::emulation {

enum class Factor { float16, bfloat16, tfloat32, int8, uint8 };

// mma.sync.aligned.m16n8k16, or m16n8k32 for bytes. `c` is four floats, or four ints for bytes.
void mma(Factor factor, void *c, const unsigned *a, const unsigned *b);

// ldmatrix.sync.aligned.m8n8, for 1, 2 or 4 matrices.
void load_matrices(unsigned *fragment, int count, bool transposed, const void *row);

// d = a b + c for a warp, with each matrix in row-major order, an element to each lane in turn.
// All elements are doubles, which hold every operand's values.
void wmma(Factor factor, int m, int n, int k, double *c, const double *a, const double *b);

}  // namespace ow::emulation
#pragma GCC visibility pop

#endif
