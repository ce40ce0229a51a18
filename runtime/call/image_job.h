// One call of an image operator, as rows that any thread can compute.
#ifndef OPWRIGHT_RUNTIME_CALL_IMAGE_JOB_H_
#define OPWRIGHT_RUNTIME_CALL_IMAGE_JOB_H_

#include "opwright/kinds/image.h"

// A tensor that the kernel cannot take as it lies has a stand-in in scratch memory.
typedef struct {
  const ow_call *call;
  const ow_image_kernel *kernel;
  ow_tensor x, out;  // as [N, H, W, C]
  // A task converts each image of `x` that it takes, or each strip of `out`. These have the shapes
  // and strides for that, and no data; or no dimensions, if there is no need.
  ow_tensor own_x, own_out;
  int64_t planes;  // that the kernel takes one by one: an image's channels, or 1
  int64_t layers;  // the same, unless a task needs all planes at once
  int64_t rows;    // of all the results' images and layers, numbered through
  bool streams;    // whether the call, with the rest of its list, is too large for the caches
  const void *plan;
} ow_image_job;

// Its memory is the calling thread's scratch.
void ow_open_image_job(ow_image_job *job, const ow_call *call, bool streams);

// An ow_task over a job's `rows`. With an `own_x`, a piece should be whole images.
void ow_run_image_rows(void *job, int64_t begin, int64_t end);

#endif
