// The parts of error messages.
#ifndef OPWRIGHT_RUNTIME_BASE_ERROR_H_
#define OPWRIGHT_RUNTIME_BASE_ERROR_H_

#include "opwright/task.h"

enum { OW_MESSAGE_SIZE = 1024 };

// Bounded text, for messages.
typedef struct {
  char chars[400];
} ow_text;
void ow_append(ow_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
ow_text ow_shape_text(int ndim, const int64_t *shape);
ow_text ow_dlpack_dtype_text(DLDataType type);
ow_text ow_device_text(DLDevice device);

// Puts the operator's name before this thread's message, and a position in a list unless it is -1.
void ow_prefix_error(const char *name, int position);

#endif
