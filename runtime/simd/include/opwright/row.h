// A row of elements, as the loops of loops.h visit it.
#ifndef OPWRIGHT_ROW_H_
#define OPWRIGHT_ROW_H_

#include <stdbool.h>
#include <stdint.h>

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

#endif
