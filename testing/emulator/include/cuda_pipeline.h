// Asynchronous copies from global to shared memory.
#ifndef OPWRIGHT_EMULATION_CUDA_PIPELINE_H_
#define OPWRIGHT_EMULATION_CUDA_PIPELINE_H_

#include "cuda_runtime.h"

inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
  ow::emulation::copy_async(to, from, bytes, bytes - zeros);
}
inline void __pipeline_commit() { ow::emulation::commit_copies(); }
inline void __pipeline_wait_prior(size_t pending) { ow::emulation::wait_for_copies(pending); }

#endif
