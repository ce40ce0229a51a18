// Tensor cores and asynchronous copies, for sm_80 and later. The whole warp must call `mma` and
// `load_matrices` together.
//
// Lane l has row l / 4 of an 8 x 8 matrix of halves, at columns 2 (l % 4) and the next. Fragments
// are made of such matrices, one in each register:
//
//   a, 16 x 16    0 2      b, 16 x 8, transposed    0 1      c, 16 x 8, two floats each    0 1
//                 1 3                                                                      2 3
//
// With bytes, a register has four columns, so that k is 32.
#ifndef OPWRIGHT_CUDA_MMA_CUH_
#define OPWRIGHT_CUDA_MMA_CUH_

#include "opwright/cuda/values.cuh"
#ifdef OW_EMULATED
#include "emulation/tensor_cores.h"
#endif

namespace ow {

template <class T>
constexpr bool is_half = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

// c += a b, for T of __half, __nv_bfloat16, int8_t or uint8_t. A sum of floats is cut off, not
// rounded, so a long chain drifts towards zero: add a few products to zeros, and those to the
// total.
template <class T>
OW_DEVICE void mma(std::conditional_t<is_half<T>, float, int> (&c)[4], const unsigned (&a)[4],
                   unsigned b0, unsigned b1) {
  static_assert(is_half<T> || std::is_same_v<T, int8_t> || std::is_same_v<T, uint8_t>);
#ifdef OW_EMULATED
  using enum emulation::Factor;
  const unsigned b[] = {b0, b1};
  emulation::mma(std::is_same_v<T, __half> ? float16
                 : is_half<T>              ? bfloat16
                 : std::is_signed_v<T>     ? int8
                                           : uint8,
                 c, a, b);
#else
#define OW_MMA(shape, types, sum)                                                 \
  asm volatile("mma.sync.aligned." shape ".row.col." types                        \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : sum(c[0]), sum(c[1]), sum(c[2]), sum(c[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, __half>) OW_MMA("m16n8k16", "f32.f16.f16.f32", "+f");
  else if constexpr (is_half<T>) OW_MMA("m16n8k16", "f32.bf16.bf16.f32", "+f");
  else if constexpr (std::is_signed_v<T>) OW_MMA("m16n8k32", "s32.s8.s8.s32", "+r");
  else OW_MMA("m16n8k32", "s32.u8.u8.s32", "+r");
#undef OW_MMA
#endif
}

// ldmatrix: N = 1, 2 or 4 matrices from shared memory, each perhaps transposed. Lanes 8 m to
// 8 m + 7 give the rows of matrix m, which are 16 aligned bytes each.
template <bool TRANSPOSED = false, int N>
OW_DEVICE void load_matrices(unsigned (&x)[N], const void *row) {
  static_assert(N == 1 || N == 2 || N == 4);
#ifdef OW_EMULATED
  emulation::load_matrices(x, N, TRANSPOSED, row);
#else
  const unsigned at = unsigned(__cvta_generic_to_shared(row));
#define OW_LOAD(count, operands, ...)                                                \
  if constexpr (N == count && TRANSPOSED)                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x" #count ".trans.shared.b16 " operands \
                 : __VA_ARGS__                                                       \
                 : "r"(at)                                                           \
                 : "memory");                                                        \
  else if constexpr (N == count)                                                     \
  asm volatile("ldmatrix.sync.aligned.m8n8.x" #count ".shared.b16 " operands         \
               : __VA_ARGS__                                                         \
               : "r"(at)                                                             \
               : "memory")
  OW_LOAD(1, "{%0}, [%1];", "=r"(x[0]));
  OW_LOAD(2, "{%0, %1}, [%2];", "=r"(x[0]), "=r"(x[1]));
  OW_LOAD(4, "{%0, %1, %2, %3}, [%4];", "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]));
#undef OW_LOAD
#endif
}

// cp.async: starts to copy 16 aligned bytes from global to shared memory. Only the first `valid`
// are read, and the rest become zero.
OW_DEVICE void copy_async(void *to, const void *from, int valid = 16) {
#ifdef OW_EMULATED
  emulation::copy_async(to, from, 16, valid);
#else
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(unsigned(__cvta_generic_to_shared(to))), "l"(__cvta_generic_to_global(from)),
                 "r"(valid)
               : "memory");
#endif
}

// Makes a group of this thread's copies since the last call, even of none.
OW_DEVICE void commit_copies() {
#ifdef OW_EMULATED
  emulation::commit_copies();
#else
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but this thread's latest PENDING groups. Other threads then need a barrier.
template <int PENDING = 0>
OW_DEVICE void wait_for_copies() {
#ifdef OW_EMULATED
  emulation::wait_for_copies(PENDING);
#else
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

}  // namespace ow

#endif
