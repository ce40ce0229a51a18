// Messages, and the way out of a failing call.
#include "runtime/base/error.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/scratch.h"

typedef struct {
  sigjmp_buf exit;
  volatile ow_status status;
} frame;

static _Thread_local char message[OW_MESSAGE_SIZE];
static _Thread_local frame *innermost;

const char *ow_last_error(void) { return message; }

// Through a copy, since an argument may be the present message.
static void record(const char *format, va_list args) {
  char text[OW_MESSAGE_SIZE];
  vsnprintf(text, sizeof text, format, args);
  strcpy(message, text);
}

ow_status ow_fail(ow_status status, const char *format, ...) {
  va_list args;
  va_start(args, format);
  record(format, args);
  va_end(args);
  return status;
}

void ow_raise(ow_status status, const char *format, ...) {
  va_list args;
  va_start(args, format);
  record(format, args);
  va_end(args);
  innermost->status = status;
  siglongjmp(innermost->exit, 1);
}

ow_status ow_protect(void (*body)(void *context), void *context) {
  frame here, *outer = innermost;
  ow_scratch_mark mark = ow_scratch_top();
  here.status = OW_OK;
  innermost = &here;
  if (!sigsetjmp(here.exit, 0)) body(context);
  innermost = outer;
  ow_scratch_release(mark);
  return here.status;
}

void ow_prefix_error(const char *name, int position) {
  if (position < 0) ow_fail(OW_OK, "%s: %s", name, message);
  else ow_fail(OW_OK, "%s: image %d of the list: %s", name, position, message);
}

void ow_append(ow_text *text, const char *format, ...) {
  size_t used = strlen(text->chars);
  va_list args;
  va_start(args, format);
  vsnprintf(text->chars + used, sizeof text->chars - used, format, args);
  va_end(args);
}

ow_text ow_shape_text(int ndim, const int64_t *shape) {
  ow_text text = {"["};
  for (int d = 0; d < ndim; d++) ow_append(&text, "%s%" PRId64, d ? ", " : "", shape[d]);
  ow_append(&text, "]");
  return text;
}

ow_text ow_dlpack_dtype_text(DLDataType type) {
  static const char *const families[] = {[kDLInt] = "int",       [kDLUInt] = "uint",
                                         [kDLFloat] = "float",   [kDLOpaqueHandle] = "handle",
                                         [kDLBfloat] = "bfloat", [kDLComplex] = "complex"};
  ow_text text = {""};
  if (type.code == kDLBool) ow_append(&text, "bool");
  else if (type.code == kDLFloat8_e4m3fn) ow_append(&text, "float8_e4m3fn");
  else if (type.code == kDLFloat8_e5m2) ow_append(&text, "float8_e5m2");
  else ow_append(&text, "%s%d", type.code <= kDLComplex ? families[type.code] : "float", type.bits);
  if (type.lanes != 1) ow_append(&text, "x%d", type.lanes);
  return text;
}

ow_text ow_device_text(DLDevice device) {
  ow_text text = {""};
  if (device.device_type == kDLCPU) ow_append(&text, "cpu");
  else if (device.device_type == kDLCUDA) ow_append(&text, "cuda:%d", device.device_id);
  else ow_append(&text, "DLPack device type %d", device.device_type);
  return text;
}
