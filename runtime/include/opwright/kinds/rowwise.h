// Between the row-wise driver and the generated code around a kernel.
#ifndef OPWRIGHT_KINDS_ROWWISE_H_
#define OPWRIGHT_KINDS_ROWWISE_H_

#include "opwright/kinds/elementwise.h"

// Rows that are short, or that lie across memory, are copied side by side into a panel. The same
// kernel then works on one row in each lane. A panel's width is a multiple of this.
enum { OW_PANEL = 16, OW_FEW = 4 };

typedef struct {
  int64_t length;
  void *scratch;  // room for a row of ow_real, for ow_load and ow_store
  bool in_panel;
  int64_t pitch;  // in a panel, the elements from one of a row's to its next
  bool is_few;    // in a panel, and of at most OW_FEW elements
  // Whether the loops prefetch: a sum the result's row, and OW_FOR the first input's next row.
  bool fetches;
  const void *next_input, *result;
} ow_row;

typedef struct {
  void (*rows)(const ow_call *call, const ow_tile *tile, void *scratch, bool fetches);
  // `tile` is one panel of `rows` rows. NULL if the operator has a tensor that panels cannot carry.
  void (*panel)(const ow_call *call, const ow_tile *tile, void *scratch, int64_t pitch);
  // Adds `length` ow_real from `recent` to `sums`, and leaves in `recent` what rounding lost.
  void (*carry)(void *sums, void *recent, int64_t length);
  // Adds `count` arrays of `length` ow_real, in order, and stores the sum as ow_t.
  void (*total)(void *out, const void *sums, int64_t count, int64_t length);
} ow_rowwise_kernel;

// A call's tensors as `count` rows of `length` elements.
typedef struct {
  int64_t count, length;
  ow_space space;                // where each tensor's rows start
  int64_t step[OW_MAX_TENSORS];  // each tensor's stride along a row
} ow_rows;

OW_API void ow_split_rows(const ow_call *call, ow_rows *rows);

#endif
