// One benchmark case on one revision's libraries. workload.py writes the case.
#ifndef OPWRIGHT_TOOLS_GATE_OPTIMISE_CALL_H_
#define OPWRIGHT_TOOLS_GATE_OPTIMISE_CALL_H_

#include "opwright/op.h"

typedef struct {
  void *start;
  size_t bytes;
} region;

// A symbol of a library in `folder`. Any failure here ends the program, with a message.
void *find(const char *folder, const char *library, const char *prefix, const char *name);

// Loads the folder's libopwright.so and cpu.so.
void load_operator(const char *folder, const char *name);

// Maps the case from the file with that descriptor. Both revisions get the same physical pages.
region map_case(const char *descriptor);

// `copy` is where the kernel finds the region's bytes.
void read_case(region mapped, char *copy, DLDevice device);

void call(ow_launcher launcher, void *stream);

#endif
