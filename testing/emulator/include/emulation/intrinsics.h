// CUDA's additions to C's math. The fast ones are as exact as the plain ones here.
#ifndef OPWRIGHT_EMULATION_INTRINSICS_H_
#define OPWRIGHT_EMULATION_INTRINSICS_H_

// As in CUDA, a NaN is passed over.
template <class A, class B>
  requires(!std::is_class_v<A> && !std::is_class_v<B>)
auto min(A a, B b) -> decltype(a + b) {
  return b < a || a != a ? b : a;
}
template <class A, class B>
  requires(!std::is_class_v<A> && !std::is_class_v<B>)
auto max(A a, B b) -> decltype(a + b) {
  return b > a || a != a ? b : a;
}
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rcbrtf(float x) { return 1 / cbrtf(x); }
inline float normcdff(float x) { return float(erfc(-x / sqrt(2.0)) / 2); }
inline double normcdf(double x) { return double(erfcl(-x / sqrtl(2)) / 2); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float fdividef(float a, float b) { return a / b; }
#define __fdividef fdividef
#define __frsqrt_rn rsqrtf
// glibc has internal functions of these names.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __sincosf sincosf
#define __tanf tanf
#define __tanhf tanhf

#define OW_ROUNDED(f, R)                             \
  inline R __##f##add_rn(R a, R b) { return a + b; } \
  inline R __##f##sub_rn(R a, R b) { return a - b; } \
  inline R __##f##mul_rn(R a, R b) { return a * b; } \
  inline R __##f##div_rn(R a, R b) { return a / b; } \
  inline R __##f##rcp_rn(R x) { return 1 / x; }      \
  inline R __##f##sqrt_rn(R x) { return sqrt(x); }
OW_ROUNDED(f, float)
OW_ROUNDED(d, double)
#undef OW_ROUNDED
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

namespace ow::emulation {

// A conversion to an integer saturates, and takes NaN to 0.
template <class I>
I saturated(double whole) {
  constexpr I lowest = std::is_signed_v<I> ? I(1) << (8 * sizeof(I) - 1) : 0, highest = ~lowest;
  return whole != whole ? 0 : whole <= lowest ? lowest : whole >= highest ? highest : I(whole);
}

}  // namespace ow::emulation

#define OW_TO_INTEGER(name, R, I)                                                   \
  inline I name##_rn(R x) { return ow::emulation::saturated<I>(rint(double(x))); }  \
  inline I name##_rz(R x) { return ow::emulation::saturated<I>(trunc(double(x))); } \
  inline I name##_rd(R x) { return ow::emulation::saturated<I>(floor(double(x))); } \
  inline I name##_ru(R x) { return ow::emulation::saturated<I>(ceil(double(x))); }
OW_TO_INTEGER(__float2int, float, int)
OW_TO_INTEGER(__float2uint, float, unsigned)
OW_TO_INTEGER(__float2ll, float, long long)
OW_TO_INTEGER(__double2int, double, int)
OW_TO_INTEGER(__double2ll, double, long long)
inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline float __ll2float_rn(long long x) { return x; }
inline float __double2float_rn(double x) { return x; }

#define OW_BITS_AS(name, From, To) \
  inline To name(From x) { return ow::emulation::reinterpret<To>(x); }
OW_BITS_AS(__float_as_int, float, int)
OW_BITS_AS(__float_as_uint, float, unsigned)
OW_BITS_AS(__int_as_float, int, float)
OW_BITS_AS(__uint_as_float, unsigned, float)
OW_BITS_AS(__double_as_longlong, double, long long)
OW_BITS_AS(__longlong_as_double, long long, double)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int k = 0; k < 32; k++) reversed |= (x >> k & 1) << (31 - k);
  return reversed;
}
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << (shift & 31) >> 32;
}

#endif
