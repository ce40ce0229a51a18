// CUDA for the host compiler. A block's threads are fibers on one CPU thread, and a stream is a
// queue that runs when it is synchronised. docs/cuda.md says what this can and cannot show.
// compiler/translate.py rewrites what no macro can: kernels, launches and shared memory.
#ifndef OPWRIGHT_EMULATION_CUDA_RUNTIME_H_
#define OPWRIGHT_EMULATION_CUDA_RUNTIME_H_

#define OW_EMULATED 1

// nvcc includes these for every file too.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <type_traits>

// One pass compiles both sides, and takes the device's branches.
#define __CUDACC__ 1
#define __CUDA_ARCH__ 800
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 13000

// The tags go into the symbols' names, by which the emulator tells the device's variables from the
// host's.
#define __device__ __attribute__((abi_tag("ow_device")))
#define __host__
#define __constant__ __attribute__((abi_tag("ow_constant")))
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) assert(condition)

// Before an abort, ASan would warn that the fibers' stacks are too large to clear.
asm(".set __asan_handle_no_return, ow_emulated_no_return");

#ifdef OW_PROFILED
asm(".set __tsan_read_range, ow_emulated_read_range\n"
    ".set __tsan_write_range, ow_emulated_write_range");
#endif

// clang-format off
#include "emulation/types.h"
#pragma GCC visibility push(default)
#include "emulation/host.h"
#include "emulation/launch.h"
#include "emulation/device.h"
#include "emulation/intrinsics.h"
#include "emulation/packed.h"
#pragma GCC visibility pop
// clang-format on

#endif
