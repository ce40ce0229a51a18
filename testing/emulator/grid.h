// Runs one launch.
#ifndef OPWRIGHT_EMULATION_GRID_H_
#define OPWRIGHT_EMULATION_GRID_H_

#include "cuda_runtime.h"

namespace ow::emulation {

// More than a launch can ask for, so that an overrun stays within it.
constexpr size_t dynamic_shared_capacity = 1 << 20;

// Blocks, warps and lanes go forward, or backward if OPWRIGHT_SCHEDULE is "reverse" ("none" skips
// them). Threads that can never meet end the process with a report, as a sanitizer does. False if a
// thread failed an assertion.
bool run_grid(const cudaLaunchConfig_t &config, bool is_cooperative, const void *kernel,
              const Closure &call);

}  // namespace ow::emulation

#endif
