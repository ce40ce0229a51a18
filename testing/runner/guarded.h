// A tensor in memory that gives away any access beside its elements. The gaps hold poison, which
// must still be there afterwards; the pages around them are not mapped; and under AddressSanitizer
// a read of a gap is caught too.
#ifndef OPWRIGHT_RUNNER_GUARDED_H_
#define OPWRIGHT_RUNNER_GUARDED_H_

#include "device.h"
#include "opwright/tensor.h"

// A run of mapped pages, and what it held before the call.
typedef struct {
  size_t offset, size;
  char *before;
} segment;

typedef struct {
  DLTensor tensor;
  ow_tensor host;
  const ow_device *device;  // NULL on the CPU
  char *mapping, *mirror;   // the mirror is the same bytes on the device
  size_t size;
  int segment_count;
  segment *segments;
} guarded;

enum { ELEMENTS_CHANGED = 1, GAPS_CHANGED = 2 };

// Maps memory for `g->tensor`, whose data it sets, and fills it with `elements` or else poison. It
// starts `offset` bytes into its first page; or, for -1, ends with its last.
ow_status guarded_create(guarded *g, int64_t offset, const void *elements, int poison);
void guarded_destroy(guarded *g);

// Copies to or from the device, on its stream.
ow_status guarded_transfer(const guarded *g, bool to_device);

// Tells AddressSanitizer that the gaps are out of bounds, or that they no longer are.
void guarded_fence(const guarded *g, bool on);

// Gathers the elements in row-major order. Returns what changed.
int guarded_inspect(const guarded *g, char *elements);

#endif
