// Between the row-wise driver and the generated code around a kernel.
#ifndef OPWRIGHT_KINDS_ROWWISE_H_
#define OPWRIGHT_KINDS_ROWWISE_H_

#include "opwright/kinds/elementwise.h"
#include "opwright/row.h"

typedef struct {
  void (*rows)(const ow_call *call, const ow_tile *tile, void *scratch, bool fetches);
  // `tile` is one panel of `rows` rows. NULL if the operator has a tensor that panels cannot carry.
  void (*panel)(const ow_call *call, const ow_tile *tile, void *scratch, int64_t pitch);
  // Adds `length` ow_real from `recent` to `sums`, and leaves in `recent` what rounding lost.
  void (*carry)(void *sums, void *recent, int64_t length);
  // Adds `count` arrays of `length` ow_real, in order, and stores the sum as ow_t.
  void (*total)(void *out, const void *sums, int64_t count, int64_t length);
} ow_rowwise_kernel;

// A written row's new value starts as its copy.
static inline void ow_start_as(void *to, const void *from, int64_t bytes) {
  if (to != from && bytes) __builtin_memcpy(to, from, bytes);
}

// A call's tensors as `count` rows of `length` elements.
typedef struct {
  int64_t count, length;
  ow_space space;                // where each tensor's rows start
  int64_t step[OW_MAX_TENSORS];  // each tensor's stride along a row
} ow_rows;

OW_API void ow_split_rows(const ow_call *call, ow_rows *rows);

#endif
