// A custom kernel takes whole strided tensors, and splits its own work with ow_parallel_for.
#ifndef OPWRIGHT_KINDS_CUSTOM_H_
#define OPWRIGHT_KINDS_CUSTOM_H_

#include "opwright/op.h"

typedef struct {
  void (*run)(const ow_call *call);
} ow_custom_kernel;

#endif
