// Bounds on scratch memory, by which an exported model's workspace is sized. Each holds for any
// ISA, threads, strides and data, and never falls as a size grows.
#ifndef OPWRIGHT_SCRATCH_SIZE_H_
#define OPWRIGHT_SCRATCH_SIZE_H_

#include "opwright/tensor.h"

// A call on n threads takes at most shared + n * thread bytes.
typedef struct {
  int64_t shared, thread;
} ow_scratch_size;

// On any ISA: a vector, and a row of the register tile.
enum { OW_MOST_VECTOR_BYTES = 64, OW_MOST_TILE_BYTES = 4 * OW_MOST_VECTOR_BYTES };

static inline int64_t ow_bytes_of(const ow_tensor *t) { return ow_numel(t) * t->itemsize; }

// Of the type that its elements are computed in.
static inline int ow_real_size(const ow_tensor *t) { return t->itemsize < 4 ? 4 : t->itemsize; }

// What this thread holds now, for checking a bound.
OW_API int64_t ow_scratch_held(void);

#endif
