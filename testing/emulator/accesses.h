// Checks each access of device code: for races, unwritten shared memory and host pointers. A fault
// ends the process with a report, as a sanitizer does.
#ifndef OPWRIGHT_EMULATION_ACCESSES_H_
#define OPWRIGHT_EMULATION_ACCESSES_H_

#include "regions.h"

namespace ow::emulation {

// For one launch. The scheduler sets the running thread's stack as private.
void observe_launch();
void stop_observing();

// A read of unwritten shared memory ends the process only here, at a barrier or the block's end. By
// then the write that it raced with, if there is one, has been reported too.
void end_if_unwritten_was_read();

// An access by an instruction of `width` bytes, which the emulator makes for the running thread.
// With a width of 0, a profile has counted it already.
Space record_access(races::Kind kind, const void *address, size_t bytes, size_t width,
                    uintptr_t pc);

// This shared memory counts as unwritten again.
void forget_write(const void *address, size_t bytes);

// Of a copy or a fill. Host memory is left out.
void record_transfer(races::Kind kind, const void *address, size_t bytes);

}  // namespace ow::emulation

#endif
