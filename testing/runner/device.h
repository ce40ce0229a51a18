// What the test runner needs of a GPU, real or emulated. All work goes to one stream of its own.
#ifndef OPWRIGHT_RUNNER_DEVICE_H_
#define OPWRIGHT_RUNNER_DEVICE_H_

#include "opwright/api.h"

typedef struct {
  int id;
  char name[256];
  void *stream;
  ow_status (*allocate)(void **memory, size_t bytes);
  ow_status (*release)(void *memory);
  // Tells the emulator that kernels may only read this allocation.
  void (*forbid_writes)(const void *memory);
  ow_status (*copy)(void *to, const void *from, size_t bytes);
  ow_status (*synchronize)(void);
  ow_status (*begin_capture)(void);
  ow_status (*end_capture)(void);
  ow_status (*replay)(void);
} ow_device;

// Takes the last device and leaves the first current, so that a launch must find its own way there.
OW_API ow_status ow_open_device(ow_device *device);

#endif
