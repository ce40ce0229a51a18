// Counts what a GPU's memory system would see of each launch. With OPWRIGHT_PROFILE, a line of JSON
// for each goes to the file that it names, and races are not looked for.
#ifndef OPWRIGHT_EMULATION_PROFILE_H_
#define OPWRIGHT_EMULATION_PROFILE_H_

#include "cuda_runtime.h"
#include "regions.h"

namespace ow::emulation::profile {

extern const bool is_on;

// Of the running lane. `width` is the instruction's size, which may be more than the bytes used.
void count(Region &region, races::Kind kind, uintptr_t address, size_t bytes, size_t width,
           uint32_t site);

// A warp's lanes have all run as far as they can.
void end_round(uint64_t warp);
void end_launch(const cudaLaunchConfig_t &config, const void *kernel);

// A copy or a fill. Either pointer may be null, or the host's.
void count_transfer(const void *to, const void *from, size_t bytes);

}  // namespace ow::emulation::profile

#endif
