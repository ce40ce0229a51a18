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
  // A run is the elements that follow each other in memory, in row-major order. These are in bytes,
  // and the dimensions are those outside a run.
  size_t bytes, run, start;
  int ndim;
  int64_t shape[OW_MAX_DIMS], step[OW_MAX_DIMS];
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

// Copies out the elements, in row-major order.
void guarded_gather(const guarded *g, char *elements);

// What has changed since guarded_create. It can be asked once.
int guarded_changes(const guarded *g);

#endif
