// nvcuda::wmma. CUDA does not say which element of a matrix a lane holds, and here it is another
// one than on any GPU, so a kernel that depends on that fails.
#ifndef OPWRIGHT_EMULATION_MMA_H_
#define OPWRIGHT_EMULATION_MMA_H_

#include "cuda_bf16.h"
#include "emulation/tensor_cores.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
}

// Rounds to nearest, ties away from zero.
inline float __float_to_tf32(float x) {
  return isfinite(x) ? __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu) : x;
}

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  static constexpr bool is_tf32 = std::is_same_v<T, precision::tf32>;
  static_assert(!std::is_same_v<T, double>, "the emulator lacks wmma in double. Use a plain loop.");
  static_assert(M * N == 256 && M >= 8 && N >= 8 && (K == 16 || (K == 8 && M == 16)),
                "wmma has no such shape");

  using element_type = T;
  using storage_element_type = std::conditional_t<is_tf32, float, T>;
  static constexpr int rows = std::is_same_v<Use, matrix_b> ? K : M;
  static constexpr int columns = std::is_same_v<Use, matrix_a> ? K : N;
  static constexpr int num_elements = rows * columns / 32, num_storage_elements = num_elements;
  storage_element_type x[num_elements];
};

namespace detail {

// Calls f(element, place in memory).
template <class Fragment, class T, class F>
void for_each_element(Fragment &part, T *matrix, unsigned pitch, bool by_rows, F f) {
  using ow::emulation::fail_assertion;
  if ((reinterpret_cast<uintptr_t>(matrix) | pitch * sizeof(T)) % 16)
    fail_assertion("a wmma matrix's rows are aligned to 16 bytes", __FILE__, __LINE__);
  if (__shfl_sync(~0u, matrix, 0) != matrix)
    fail_assertion("all lanes give wmma the same matrix", __FILE__, __LINE__);
  for (int e = 0; e < Fragment::num_elements; e++) {
    const size_t at = 32 * e + ow::emulation::lane();
    const size_t i = at / Fragment::columns, j = at % Fragment::columns;
    f(part.x[e], matrix[by_rows ? i * pitch + j : j * pitch + i]);
  }
}

}  // namespace detail

template <class Fragment>
void fill_fragment(Fragment &part, typename Fragment::storage_element_type value) {
  for (auto &element : part.x) element = value;
}

// A load or a store waits for the warp, and so orders its lanes' accesses.
template <class Fragment>
void load_matrix_sync(Fragment &part, const typename Fragment::storage_element_type *matrix,
                      unsigned pitch, layout_t layout) {
  __syncwarp();
  detail::for_each_element(part, matrix, pitch, layout == mem_row_major,
                           [](auto &element, auto &place) { element = place; });
  __syncwarp();
}

template <class Use, int M, int N, int K, class T, class Layout, class Element>
  requires(!std::is_void_v<Layout>)
void load_matrix_sync(fragment<Use, M, N, K, T, Layout> &part, const Element *matrix,
                      unsigned pitch) {
  load_matrix_sync(part, matrix, pitch,
                   std::is_same_v<Layout, row_major> ? mem_row_major : mem_col_major);
}

template <int M, int N, int K, class T>
void store_matrix_sync(T *matrix, const fragment<accumulator, M, N, K, T> &part, unsigned pitch,
                       layout_t layout) {
  __syncwarp();
  detail::for_each_element(part, matrix, pitch, layout == mem_row_major,
                           [](auto &element, auto &place) { place = element; });
  __syncwarp();
}

template <int M, int N, int K, class T, class D, class C, class LayoutA, class LayoutB>
void mma_sync(fragment<accumulator, M, N, K, D> &d,
              const fragment<matrix_a, M, N, K, T, LayoutA> &a,
              const fragment<matrix_b, M, N, K, T, LayoutB> &b,
              const fragment<accumulator, M, N, K, C> &c, bool saturates = false) {
  using enum ow::emulation::Factor;
  constexpr auto factor = std::is_same_v<T, __half>          ? float16
                          : std::is_same_v<T, __nv_bfloat16> ? bfloat16
                          : std::is_same_v<T, signed char>   ? int8
                          : std::is_same_v<T, unsigned char> ? uint8
                                                             : tfloat32;
  double left[M * K / 32], right[K * N / 32], sums[M * N / 32];
  for (int e = 0; e < a.num_elements; e++) left[e] = a.x[e];
  for (int e = 0; e < b.num_elements; e++) right[e] = b.x[e];
  for (int e = 0; e < c.num_elements; e++) sums[e] = c.x[e];
  ow::emulation::wmma(factor, M, N, K, sums, left, right);
  for (int e = 0; e < d.num_elements; e++) {
    if constexpr (!std::is_integral_v<D>) d.x[e] = sums[e];
    else d.x[e] = saturates ? ow::emulation::saturated<int>(sums[e]) : int(int64_t(sums[e]));
  }
}

}  // namespace nvcuda::wmma

#endif
