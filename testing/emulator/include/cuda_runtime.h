// CUDA for the host compiler. A block's threads are fibers on one CPU thread, and a stream is a
// queue that runs when it is synchronised. docs/cuda.md says what this can and cannot show.
#ifndef OPWRIGHT_EMULATION_CUDA_RUNTIME_H_
#define OPWRIGHT_EMULATION_CUDA_RUNTIME_H_

#define OW_EMULATED 1

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The tags go into the symbols' names, by which the emulator tells the device's variables from the
// host's. A kernel is flattened, as by nvcc: GCC traces no access to a call's argument or result.
#define __global__ static __attribute__((abi_tag("ow_device"), flatten))
#define __device__ __attribute__((abi_tag("ow_device")))
#define __host__
#define __constant__ __attribute__((abi_tag("ow_constant")))
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one after another, so one copy is enough.
#define __shared__ static __attribute__((abi_tag("ow_shared")))

// Before an abort, ASan would warn that the fibers' stacks are too large to clear.
asm(".set __asan_handle_no_return, ow_emulated_no_return");

// clang-format off
#include "emulation/types.h"
#pragma GCC visibility push(default)
#include "emulation/host.h"
#include "emulation/device.h"
#include "emulation/packed.h"
#pragma GCC visibility pop
// clang-format on

#endif
