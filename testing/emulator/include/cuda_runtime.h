// CUDA for the host compiler. A block's threads are fibers on one CPU thread, and a stream is a
// queue that runs when it is synchronised. docs/cuda.md says what this can and cannot show.
#ifndef OPWRIGHT_EMULATION_CUDA_RUNTIME_H_
#define OPWRIGHT_EMULATION_CUDA_RUNTIME_H_

#define OW_EMULATED 1

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define __global__ static
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one after another, so one copy is enough. As on a GPU, it starts with stale values.
#define __shared__ static

// clang-format off
#include "emulation/types.h"
#pragma GCC visibility push(default)
#include "emulation/host.h"
#include "emulation/device.h"
#include "emulation/packed.h"
#pragma GCC visibility pop
// clang-format on

#endif
