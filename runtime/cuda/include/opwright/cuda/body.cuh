// What lets a kernel.c be compiled for the device, as members of a struct. ow_vec is then one
// value.
#ifndef OPWRIGHT_CUDA_BODY_CUH_
#define OPWRIGHT_CUDA_BODY_CUH_

#include "opwright/cuda/values.cuh"

// This header stands in for the one that kernel.c includes.
#define OPWRIGHT_KERNEL_H_

#define OW_BODY_OF(T)                                                                       \
  using ow_real = ow::real<T>;                                                              \
  using ow_vec = ow_real;                                                                   \
  using ow_mask = bool;                                                                     \
  using ow_scalar = std::conditional_t<std::is_floating_point_v<ow_real>, ow_real, double>; \
  OW_KERNEL ow_vec ow_splat(ow_real x) { return x; }                                        \
  OW_KERNEL ow_vec ow_uniform(ow_random at) { return ow_random_uniform(at); }

#endif
