// The processor's peak arithmetic, for the benchmark's roofline.
#ifndef OPWRIGHT_NATIVE_PEAK_H_
#define OPWRIGHT_NATIVE_PEAK_H_

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include <atomic>
#include <cstring>

#include "errors.h"
#include "opwright/task.h"

constexpr int64_t kPeakSteps = 1 << 15, kPeakPiecesPerThread = 16;

// Defines a function that runs `chains` independent chains of multiply-adds, enough to hide their
// latency and few enough to stay in registers, and returns the number of operations. The values
// are volatile only so that the compiler can neither merge the chains nor drop them.
#define OW_DEFINE_CHAINS(name, bytes, chains, multiply_add)       \
  inline int64_t name() {                                         \
    typedef float Vector __attribute__((vector_size(bytes)));     \
    volatile float opaque = 0.5f;                                 \
    const Vector half = Vector{} + opaque;                        \
    Vector sums[chains];                                          \
    for (Vector &sum : sums) sum = Vector{} + opaque;             \
    for (int64_t step = 0; step < kPeakSteps; step++) {           \
      _Pragma("GCC unroll 32") for (int k = 0; k < chains; k++) { \
        sums[k] = multiply_add(sums[k], half, half);              \
      }                                                           \
    }                                                             \
    for (const Vector &sum : sums) opaque = sum[0];               \
    return kPeakSteps * chains * (bytes / 4) * 2;                 \
  }

#if defined(__aarch64__)
#define OW_MULTIPLY_ADD(sum, a, b) vfmaq_f32(sum, a, b)
OW_DEFINE_CHAINS(narrow_chains, 16, 24, OW_MULTIPLY_ADD)
#else
#define OW_MULTIPLY_ADD(a, b, c) (a * b + c)
OW_DEFINE_CHAINS(narrow_chains, 16, 14, OW_MULTIPLY_ADD)
#endif
#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) OW_DEFINE_CHAINS(avx2_chains, 32, 12, _mm256_fmadd_ps)
    __attribute__((target("avx512f"))) OW_DEFINE_CHAINS(avx512_chains, 64, 24, _mm512_fmadd_ps)
#endif

    // Runs the current ISA's chains on all threads, and returns the number of operations.
    inline int64_t multiply_adds() {
  struct Job {
    int64_t (*chains)() = narrow_chains;
    std::atomic<int64_t> operations = 0;
  } job;
  const char *isa = ow_isa();
  check(isa ? OW_OK : OW_VALUE_ERROR);
#if defined(__x86_64__)
  if (!strcmp(isa, "avx2")) job.chains = avx2_chains;
  if (!strcmp(isa, "avx512")) job.chains = avx512_chains;
#endif
  static constexpr ow_task task = [](void *context, int64_t begin, int64_t end) {
    Job &job = *static_cast<Job *>(context);
    for (int64_t piece = begin; piece < end; piece++) job.operations += job.chains();
  };
  check(ow_protect(
      [](void *job) { ow_parallel_for(ow_num_threads() * kPeakPiecesPerThread, 1, task, job); },
      &job));
  return job.operations;
}

#endif
