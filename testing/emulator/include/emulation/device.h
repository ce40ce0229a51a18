// What device code calls: barriers, warp exchanges and atomics.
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

// Blocks run one after another, so one copy is enough.
extern char dynamic_shared[];
extern OW_BUILTIN int lane_index;

// Waits for the whole block. Returns how many threads gave a true `vote`.
int barrier(bool vote, const char *file, int line);

// Waits for the lanes in `mask`, and returns the `value` of lane `source`.
uint64_t exchange(unsigned mask, uint64_t value, int source);

// Waits for the lanes in `mask`, and returns a bit for each that gave a true `vote`.
unsigned ballot(unsigned mask, bool vote);

// Waits for the lanes in `mask`, and makes their writes visible to each other.
void synchronise_warp(unsigned mask);

// The lanes that wait at this call once no other lane of the warp can go on.
unsigned converge();

// Waits for the whole warp, then calls `combine` once with each lane's `own`.
using Combine = void (*)(void *const lanes[warpSize]);
void collect(Combine combine, void *own);

// Waits for all blocks of a cooperative launch.
void synchronise_grid(const char *file, int line);

// The copy lands at the wait for its group. Bytes from `valid` on become zero.
void copy_async(void *to, const void *from, int bytes, int valid);
void commit_copies();
void wait_for_copies(int pending_groups);

[[gnu::error("inline PTX cannot be emulated")]] void inline_ptx();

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

#define __activemask ow::emulation::converge
#define __trap() ow::emulation::fail_assertion("__trap()", __FILE__, __LINE__)
inline void __nanosleep(unsigned) {}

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

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  unsigned equal = 0;
  for (unsigned rest = mask; rest; rest &= rest - 1) {
    const T other = ow::emulation::shuffle(mask, value, __builtin_ctz(rest));
    if (!memcmp(&other, &value, sizeof value)) equal |= rest & -rest;
  }
  return equal;
}

#define OW_REDUCTION(name, result)                                          \
  template <class T>                                                        \
  T name(unsigned mask, T value) {                                          \
    T a = ow::emulation::shuffle(mask, value, __builtin_ctz(mask));         \
    for (unsigned rest = mask & (mask - 1); rest; rest &= rest - 1) {       \
      const T b = ow::emulation::shuffle(mask, value, __builtin_ctz(rest)); \
      a = result;                                                           \
    }                                                                       \
    return a;                                                               \
  }
OW_REDUCTION(__reduce_add_sync, a + b)
OW_REDUCTION(__reduce_min_sync, b < a ? b : a)
OW_REDUCTION(__reduce_max_sync, b > a ? b : a)
OW_REDUCTION(__reduce_and_sync, (a & b))
OW_REDUCTION(__reduce_or_sync, a | b)
OW_REDUCTION(__reduce_xor_sync, a ^ b)
#undef OW_REDUCTION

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

#define atomicAdd_block atomicAdd
#define atomicAdd_system atomicAdd

// The hints for caches change no value.
template <class T>
T __ldg(const T *address) {
  return *address;
}
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldlu __ldg

template <class T>
void __stwb(T *address, std::type_identity_t<T> value) {
  *address = value;
}
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb

#endif
