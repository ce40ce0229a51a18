// Element types, 16-byte accesses, and math on one value or a pack of them.
#ifndef OPWRIGHT_CUDA_VALUES_CUH_
#define OPWRIGHT_CUDA_VALUES_CUH_

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>

#include <type_traits>

#include "opwright/half.h"
#include "opwright/philox.h"

#define OW_DEVICE __device__ __forceinline__
// Marks the device functions of a kernel file.
#define OW_KERNEL static OW_DEVICE

namespace ow {

// A bool tensor's element. Any non-zero byte is true.
struct bool8 {
  uint8_t byte;
};

// Its bits are those of a float that is smaller by a power of two, but for infinity and NaN.
OW_DEVICE float widen_float8(unsigned byte, int mantissa, float scale) {
  return __uint_as_float((byte & 0x80) << 24 | (byte & 0x7f) << (23 - mantissa)) * scale;
}

// Rounds to nearest, ties to even. Larger values become the code `top`.
OW_DEVICE uint8_t narrow_float8(float x, int mantissa, int bias, int top) {
  if (x != x) return 0x7f;
  const int dropped = 23 - mantissa, size = __float_as_int(fabsf(x));
  // The last bit of this float is worth the smallest subnormal.
  const int rounder = (127 + dropped + 1 - bias) << 23;
  const int code =
      size < (128 - bias) << 23
          ? __float_as_int(fabsf(x) + __int_as_float(rounder)) - rounder
          : (size - ((127 - bias) << 23) + (1 << (dropped - 1)) - 1 + (size >> dropped & 1)) >>
                dropped;
  return min(code, top) | (__float_as_uint(x) >> 24 & 0x80);
}

// An element as it is computed: float for the narrower floats.
OW_DEVICE float widen(ow_e4m3 x) {
  return (x.bits & 0x7f) == 0x7f ? NAN : widen_float8(x.bits, 3, 0x1p120f);
}
OW_DEVICE float widen(ow_e5m2 x) {
  const int size = x.bits & 0x7f;
  return widen_float8(x.bits, 2, size < 0x7c ? 0x1p112f : size == 0x7c ? INFINITY : NAN);
}
OW_DEVICE float widen(__half x) { return __half2float(x); }
OW_DEVICE float widen(__nv_bfloat16 x) { return __bfloat162float(x); }
OW_DEVICE uint8_t widen(bool8 x) { return x.byte != 0; }
template <class T>
OW_DEVICE T widen(T x) {
  return x;
}

template <class T>
using real =
    std::conditional_t<std::is_arithmetic_v<T>, std::remove_const_t<T>,
                       std::conditional_t<std::is_same_v<const T, const bool8>, uint8_t, float>>;

template <class T>
OW_DEVICE T narrow(real<T> x) {
  if constexpr (std::is_same_v<T, __half>) return __float2half_rn(x);
  else if constexpr (std::is_same_v<T, __nv_bfloat16>) return __float2bfloat16_rn(x);
  else if constexpr (std::is_same_v<T, bool8>) return bool8{uint8_t(x != 0)};
  else if constexpr (std::is_same_v<T, ow_e4m3>) return {narrow_float8(x, 3, 7, 0x7e)};
  else if constexpr (std::is_same_v<T, ow_e5m2>) return {narrow_float8(x, 2, 15, 0x7c)};
  else return x;
}

// Unsigned keys in the order of the values. NaN is the largest, and the two zeros are equal.
OW_DEVICE uint32_t order_of(float x) {
  const uint32_t bits = __float_as_uint(x + 0.0f);
  return x != x ? UINT32_MAX : bits ^ (-(bits >> 31) | 1u << 31);
}

// The elements in 16 bytes.
template <class T>
constexpr int pack_size = 16 / sizeof(T);

// N values in registers. Arithmetic and the math functions work on each.
template <class R, int N>
struct Pack {
  R lane[N];
};

template <class R, int N>
OW_DEVICE R lane_of(const Pack<R, N> &pack, int k) {
  return pack.lane[k];
}
template <class R>
OW_DEVICE R lane_of(const R &scalar, int) {
  return scalar;
}

template <class R, int N, class Lane>
OW_DEVICE Pack<R, N> make_pack(Lane lane) {
  Pack<R, N> pack;
#pragma unroll
  for (int k = 0; k < N; k++) pack.lane[k] = lane(k);
  return pack;
}

#define OW_PACK_OPERATOR(op)                                                         \
  template <class R, int N, class B>                                                 \
  OW_DEVICE Pack<R, N> operator op(const Pack<R, N> &a, const B &b) {                \
    return make_pack<R, N>([&](int k) { return a.lane[k] op R(lane_of(b, k)); });    \
  }                                                                                  \
  template <class R, int N>                                                          \
  OW_DEVICE Pack<R, N> operator op(std::type_identity_t<R> a, const Pack<R, N> &b) { \
    return make_pack<R, N>([&](int k) { return a op b.lane[k]; });                   \
  }
OW_PACK_OPERATOR(+)
OW_PACK_OPERATOR(-)
OW_PACK_OPERATOR(*)
OW_PACK_OPERATOR(/)
#undef OW_PACK_OPERATOR

template <class T, int N>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Stored {
  T lane[N];
};

template <int N, class T>
__host__ __device__ inline bool is_aligned(const T *p) {
  return reinterpret_cast<uintptr_t>(p) % (N * sizeof(T)) == 0;
}

// N elements, in one access for each 16 bytes. `p` must be aligned to that access's size.
template <int N, class T>
OW_DEVICE Pack<real<T>, N> load_aligned(const T *p) {
  constexpr int M = N < pack_size<T> ? N : pack_size<T>;
  Pack<real<T>, N> pack;
#pragma unroll
  for (int at = 0; at < N; at += M) {
    const Stored<T, M> stored = *reinterpret_cast<const Stored<T, M> *>(p + at);
#pragma unroll
    for (int k = 0; k < M; k++) pack.lane[at + k] = widen(stored.lane[k]);
  }
  return pack;
}

template <int N, class T>
OW_DEVICE void store_aligned(T *p, const Pack<real<T>, N> &pack) {
  constexpr int M = N < pack_size<T> ? N : pack_size<T>;
#pragma unroll
  for (int at = 0; at < N; at += M) {
    Stored<T, M> stored;
#pragma unroll
    for (int k = 0; k < M; k++) stored.lane[k] = narrow<T>(pack.lane[at + k]);
    *reinterpret_cast<Stored<T, M> *>(p + at) = stored;
  }
}

// The first `count` of N elements, at any address: in one access if that is allowed. Others are 0.
template <int N, class T>
OW_DEVICE Pack<real<T>, N> load(const T *p, int64_t count = N) {
  if (count >= N && is_aligned<N>(p)) return load_aligned<N>(p);
  return make_pack<real<T>, N>([&](int k) { return k < count ? widen(p[k]) : real<T>(0); });
}

template <int N, class T>
OW_DEVICE void store(T *p, const Pack<real<T>, N> &pack, int64_t count = N) {
  if (count >= N && is_aligned<N>(p)) return store_aligned(p, pack);
#pragma unroll
  for (int k = 0; k < N; k++) {
    if (k < count) p[k] = narrow<T>(pack.lane[k]);
  }
}

// e^(-x^2 / 2), corrected for the rounding of the square. It is zero well before 40.
template <class R>
OW_DEVICE R gaussian(R x) {
  const R half = x * R(-0.5), exponent = x * half, y = exp(exponent);
  return fabs(x) > 40 ? 0 : fma(y, fma(x, half, -exponent), y);
}

// x / (1 + e^-t). Where e^-t might overflow, e^t is applied in halves, neither of them denormal.
template <class R>
OW_DEVICE R times_sigmoid(R x, R t) {
  const bool low = t < -80;
  const R e = exp(low ? t / 2 : -t);
  return low ? x * e * e : x / (1 + e);
}

template <class R>
OW_DEVICE R gelu_tanh(R x) {
  const double linear = 1.5957691216057307;  // sqrt(8 / pi)
  return times_sigmoid(x, x * fma(x * x, R(0.044715 * linear), R(linear)));
}

}  // namespace ow

// The CPU's math vocabulary. These are CUDA's functions, so their last bits may differ from it.
#define OW_UNARY(name, for_float, for_double)                           \
  OW_DEVICE float name(float x) { return for_float; }                   \
  OW_DEVICE double name(double x) { return for_double; }                \
  template <class R, int N>                                             \
  OW_DEVICE ow::Pack<R, N> name(const ow::Pack<R, N> &x) {              \
    return ow::make_pack<R, N>([&](int k) { return name(x.lane[k]); }); \
  }
OW_UNARY(ow_abs, fabsf(x), fabs(x))
OW_UNARY(ow_square, (x * x), (x * x))
OW_UNARY(ow_sqrt, sqrtf(x), sqrt(x))
OW_UNARY(ow_exp, expf(x), exp(x))
OW_UNARY(ow_log, logf(x), log(x))
OW_UNARY(ow_tanh, tanhf(x), tanh(x))
OW_UNARY(ow_sigmoid, (x < 0 ? expf(x) : 1) / (1 + expf(-fabsf(x))),
         (x < 0 ? exp(x) : 1) / (1 + exp(-fabs(x))))
OW_UNARY(ow_gaussian, ow::gaussian(x), ow::gaussian(x))
OW_UNARY(ow_normal_cdf, normcdff(x), normcdf(x))
OW_UNARY(ow_silu, ow::times_sigmoid(x, x), ow::times_sigmoid(x, x))
OW_UNARY(ow_gelu, (x * normcdff(x)), (x * normcdf(x)))
OW_UNARY(ow_gelu_tanh, ow::gelu_tanh(x), ow::gelu_tanh(x))
#undef OW_UNARY

template <class R>
OW_DEVICE R ow_sigmoid_with_slope(R x, R *slope) {
  const R e = ow_exp(-ow_abs(x)), larger = 1 / (1 + e), smaller = e * larger;
  *slope = smaller * larger;
  return x < 0 ? smaller : larger;
}

OW_DEVICE float ow_fma(float a, float b, float c) { return fmaf(a, b, c); }
OW_DEVICE double ow_fma(double a, double b, double c) { return fma(a, b, c); }
OW_DEVICE float ow_copysign(float x, float sign) { return copysignf(x, sign); }
OW_DEVICE double ow_copysign(double x, double sign) { return copysign(x, sign); }

template <class R>
OW_DEVICE R ow_select(bool condition, R yes, std::type_identity_t<R> no) {
  return condition ? yes : no;
}

// A NaN in either operand gives NaN. Of two zeros, the result is `a`.
template <class R>
OW_DEVICE R ow_max(R a, std::type_identity_t<R> b) {
  return b > a || b != b ? b : a;
}
template <class R>
OW_DEVICE R ow_min(R a, std::type_identity_t<R> b) {
  return b < a || b != b ? b : a;
}

#endif
