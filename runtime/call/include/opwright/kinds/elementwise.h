// Between the elementwise driver and the generated code around a kernel.
#ifndef OPWRIGHT_KINDS_ELEMENTWISE_H_
#define OPWRIGHT_KINDS_ELEMENTWISE_H_

#include "opwright/op.h"

// `rows` runs of `length` consecutive elements of each of the call's tensors.
typedef struct {
  int64_t rows, length;
  char *data[OW_MAX_TENSORS];
  int64_t step[OW_MAX_TENSORS];  // bytes from one run to the next
  uint32_t repeated;             // a bit for each input whose run is one element, repeated
  int64_t index, index_step;     // if the kernel needs it, the logical index of each run's start
  bool is_near;                  // whether prefetching would only slow it down
} ow_tile;

// Makes no code, and keeps the accesses around it in their order. Left alone, the compiler visits
// neighbouring cache lines in any order, which the processor's prefetcher follows less well.
#define OW_IN_ORDER() __asm__ volatile("" ::: "memory")

typedef struct {
  void (*tile)(const ow_call *call, const ow_tile *tile);
} ow_elementwise_kernel;

// The call's tensors over the result's index space, in as few dimensions as their strides allow.
// With a seed, the order is the logical one, and one more tensor's offsets are the logical indices.
OW_API void ow_elementwise_space(const ow_call *call, ow_space *space, int min_ndim);

#endif
