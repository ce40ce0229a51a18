// What passes between a generated program and its kernels: pointers, sizes and errors.
#ifndef OPWRIGHT_ROUTINES_ARGUMENTS_H_
#define OPWRIGHT_ROUTINES_ARGUMENTS_H_

#include <math.h>
#include <string.h>

#include "opwright/half.h"
#include "opwright/task.h"
#include "opwright/tensor.h"

// Errors that only a tensor's values can cause. They continue ow_status.
#define OW_INDEX_ERROR ((ow_status)5)
#define OW_RUNTIME_ERROR ((ow_status)6)
#define OW_LINALG_ERROR ((ow_status)7)

// A kernel's context is an array of these.
typedef union {
  const void *data;
  int64_t size;
} ow_argument;
#define OW_DATA(k) ((void *)((const ow_argument *)context)[k].data)
#define OW_SIZE(k) (((const ow_argument *)context)[k].size)

// Rounds down. Only a size of an empty tensor is 0, and nothing uses what is divided by it.
static inline int64_t ow_quotient(int64_t a, int64_t b) {
  return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0;
}

#endif
