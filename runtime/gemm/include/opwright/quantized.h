// Products with weights of 8 or 4 bits: y = x dequantised(weight)^T + bias.
#ifndef OPWRIGHT_QUANTIZED_H_
#define OPWRIGHT_QUANTIZED_H_

#include "opwright/gemm.h"
#include "opwright/scratch_size.h"

// Each block of so many elements in a row of x is rounded to int8, with a scale of its own.
enum { OW_QUANTIZED_BLOCK = 32 };

// The floats are any mix of float32, float16 and bfloat16. Every matrix has a column stride of 1.
typedef struct {
  int64_t n;
  // n rows of bytes: of int8 in two's complement, or of uint8 with half the range added. With 4
  // bits, a byte has an even element in its low half, and a row has whole blocks.
  ow_matrix weight;
  ow_matrix scales;  // n x groups. A group is ceil(blocks / groups) blocks.
  int64_t groups;
  ow_matrix bias;  // one row, or no data
  ow_matrix y;     // m x n
} ow_quantized_layer;

// Layers that read one x share its rounding, and one round of the threads.
typedef struct {
  int64_t m, k;
  int bits;  // 8 or 4
  ow_matrix x;
  int count;
  const ow_quantized_layer *layers;
} ow_quantized_product;

// A result's bits depend on whether m is over 2, and not on the ISA or the threads. Call it inside
// an operator or ow_protect.
OW_API void ow_quantized_gemm(const ow_quantized_product *product);

// The most scratch memory that it takes: what the threads share, and what each one takes.
OW_API int64_t ow_quantized_shared_scratch_bytes(int64_t m, int64_t k);
OW_API int64_t ow_quantized_thread_scratch_bytes(int64_t k);

#endif
