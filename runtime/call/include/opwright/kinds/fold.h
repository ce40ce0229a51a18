// Between the driver of folds and the generated code around a kernel. The states of several results
// lie side by side in the lanes of vectors.
#ifndef OPWRIGHT_KINDS_FOLD_H_
#define OPWRIGHT_KINDS_FOLD_H_

#include "opwright/kinds/elementwise.h"

typedef struct {
  // Each run of the tile is terms of one result. `tile->index` is the first term's position.
  void (*along)(const ow_call *call, const ow_tile *tile, void *states);
  // Each run is one term of every result.
  void (*across)(const ow_call *call, const ow_tile *tile, void *states);
  void (*merge)(void *states, const void *later, int64_t count);
  // Writes one run of each result. Each row has `terms` elements.
  void (*finish)(const ow_call *call, const void *states, int64_t terms, const ow_tile *tile);
  int state_bytes;  // of one result
} ow_fold_kernel;

#endif
