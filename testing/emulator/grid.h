// Runs one launch.
#ifndef OPWRIGHT_EMULATION_GRID_H_
#define OPWRIGHT_EMULATION_GRID_H_

#include "cuda_runtime.h"

namespace ow::emulation {

// Blocks, warps and lanes go in the order that OPWRIGHT_SCHEDULE names: "forward", "reverse" or
// "shuffled". Threads that can never meet end the process with a report, as a sanitizer does.
// False if a thread failed an assertion.
bool run_grid(const cudaLaunchConfig_t &config, const Closure &kernel);

}  // namespace ow::emulation

#endif
