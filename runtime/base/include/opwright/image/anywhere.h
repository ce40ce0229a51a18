// Scalar code that a CPU kernel, a CUDA kernel and its host side all share. Every kernel sees this.
#ifndef OPWRIGHT_IMAGE_ANYWHERE_H_
#define OPWRIGHT_IMAGE_ANYWHERE_H_

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

// Marks such a function. Its file must be valid as C and as C++.
#ifdef __cplusplus
#include <cuda_runtime.h>
#define OW_ANYWHERE static __host__ __device__ __forceinline__
#else
#define OW_ANYWHERE static inline __attribute__((always_inline))
#endif

#endif
