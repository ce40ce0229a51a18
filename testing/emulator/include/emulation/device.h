// What device code calls: barriers, warp exchanges, atomics and intrinsics.
#ifndef OPWRIGHT_EMULATION_DEVICE_H_
#define OPWRIGHT_EMULATION_DEVICE_H_

// These never change while a thread runs, and the compiler traces no read of a constant.
#ifndef OW_BUILTIN
#define OW_BUILTIN const
#endif
extern OW_BUILTIN uint3 threadIdx, blockIdx;
extern OW_BUILTIN dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace ow::emulation {

extern void *OW_BUILTIN dynamic_shared;
extern OW_BUILTIN int lane_index;

// Waits for the whole block. Returns how many threads gave a true `vote`.
int barrier(bool vote, const char *file, int line);

// Waits for the lanes in `mask`, and returns the `value` of lane `source`.
uint64_t exchange(unsigned mask, uint64_t value, int source);

// Waits for the lanes in `mask`, and returns a bit for each that gave a true `vote`.
unsigned ballot(unsigned mask, bool vote);

// Waits for the lanes in `mask`, and makes their writes visible to each other.
void synchronise_warp(unsigned mask);

inline int lane() { return lane_index; }

// Prints the message, and ends the launch.
void fail_assertion(const char *message, const char *file, int line);

template <class To, class From>
To reinterpret(From x) {
  return __builtin_bit_cast(To, x);
}

template <class T>
T shuffle(unsigned mask, T value, int source) {
  static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = exchange(mask, bits, source);
  memcpy(static_cast<void *>(&value), &bits, sizeof value);
  return value;
}

// Whether an atomic ignores the old value, or may leave it as it is, or neither.
enum class Update { exchange, conditional, arithmetic };

// The accesses between these two are those of one atomic.
void begin_atomic(const volatile void *address, size_t bytes, Update update);
void end_atomic();
void fence(bool within_block);

// Threads switch only at barriers and exchanges, so a plain update is atomic.
template <class T, class F>
T update_atomically(T *address, Update update, F updated) {
  begin_atomic(address, sizeof(T), update);
  const T old = *address;
  *address = updated(old);
  end_atomic();
  return old;
}

}  // namespace ow::emulation

#define __syncthreads() (void)ow::emulation::barrier(false, __FILE__, __LINE__)
#define __syncthreads_count(vote) ow::emulation::barrier(vote, __FILE__, __LINE__)
#define __syncthreads_or(vote) (__syncthreads_count(vote) != 0)
#define __syncthreads_and(vote) (__syncthreads_count(!(vote)) == 0)
inline void __threadfence() { ow::emulation::fence(false); }
inline void __threadfence_system() { ow::emulation::fence(false); }
inline void __threadfence_block() { ow::emulation::fence(true); }

inline void __syncwarp(unsigned mask = ~0u) { ow::emulation::synchronise_warp(mask); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return ow::emulation::ballot(mask, vote); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return ow::emulation::shuffle(mask, value,
                                ow::emulation::lane() / width * width + (source & (width - 1)));
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = ow::emulation::lane();
  return ow::emulation::shuffle(mask, value, unsigned(lane % width) >= delta ? lane - delta : lane);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = ow::emulation::lane();
  return ow::emulation::shuffle(mask, value,
                                lane % width + delta < unsigned(width) ? lane + delta : lane);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32) {
  const int lane = ow::emulation::lane(), source = lane ^ flipped;
  return ow::emulation::shuffle(mask, value, source / width <= lane / width ? source : lane);
}

#define OW_ATOMIC(name, update, result)                                             \
  template <class T, class V>                                                       \
  T name(T *address, V operand) {                                                   \
    const T value = operand;                                                        \
    return ow::emulation::update_atomically(address, ow::emulation::Update::update, \
                                            [=](T old) -> T { return result; });    \
  }
OW_ATOMIC(atomicAdd, arithmetic, old + value)
OW_ATOMIC(atomicSub, arithmetic, old - value)
OW_ATOMIC(atomicInc, arithmetic, old >= value ? 0 : old + 1)
OW_ATOMIC(atomicDec, arithmetic, old == 0 || old > value ? value : old - 1)
OW_ATOMIC(atomicExch, exchange, value)
OW_ATOMIC(atomicMin, conditional, value < old ? value : old)
OW_ATOMIC(atomicMax, conditional, value > old ? value : old)
OW_ATOMIC(atomicAnd, arithmetic, (old & value))
OW_ATOMIC(atomicOr, arithmetic, old | value)
OW_ATOMIC(atomicXor, arithmetic, old ^ value)
#undef OW_ATOMIC

template <class T, class C, class V>
T atomicCAS(T *address, C expected, V value) {
  return ow::emulation::update_atomically(address, ow::emulation::Update::conditional, [=](T old) {
    return old == T(expected) ? T(value) : old;
  });
}

template <class T>
T __ldg(const T *address) {
  return *address;
}

// As in CUDA, a NaN is passed over.
template <class A, class B>
auto min(A a, B b) -> decltype(a + b) {
  return b < a || a != a ? b : a;
}
template <class A, class B>
auto max(A a, B b) -> decltype(a + b) {
  return b > a || a != a ? b : a;
}

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float normcdff(float x) { return float(erfc(-x / sqrt(2.0)) / 2); }
inline double normcdf(double x) { return double(erfcl(-x / sqrtl(2)) / 2); }
inline float __fdividef(float a, float b) { return a / b; }
inline int __float2int_rn(float x) { return int(lrintf(x)); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __float_as_int(float x) { return ow::emulation::reinterpret<int>(x); }
inline unsigned __float_as_uint(float x) { return ow::emulation::reinterpret<unsigned>(x); }
inline float __int_as_float(int x) { return ow::emulation::reinterpret<float>(x); }
inline float __uint_as_float(unsigned x) { return ow::emulation::reinterpret<float>(x); }
// glibc has internal functions of these names.
#define __expf expf
#define __logf logf

#endif
