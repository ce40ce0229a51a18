// The vector code of ow_copy_image, which is compiled for each ISA.
#ifndef OPWRIGHT_RUNTIME_IMAGE_KERNELS_RUNS_H_
#define OPWRIGHT_RUNTIME_IMAGE_KERNELS_RUNS_H_

#include "opwright/image/view.h"

// The pixels in one vector, at most. No row may be shorter.
enum { OW_LONGEST_RUN = 32 };

// Two images of one height and width. `from` is described as it lies in memory, from its lowest
// address in a row. It may have more channels than `to`, and those are read and dropped.
typedef struct {
  ow_image to, from;
  int size;       // of an element: 1, 2 or 4
  bool mirrored;  // the pixels of a row change to the opposite order
  bool swapped;   // so do the channels that are kept
} ow_run_copy;

typedef void ow_copy_runs(const ow_run_copy *copy);

#endif
