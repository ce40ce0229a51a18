// What GCC's ThreadSanitizer pass calls. ThreadSanitizer's own library cannot share a process with
// AddressSanitizer, and knows nothing of barriers or warps, so these hand over to an observer.
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdbool.h>
#include <string.h>

#include "ow_observer.h"

__thread ow_observer ow_observing = {.private_bytes = OW_NOT_OBSERVING};

#define CALLER ((uintptr_t)__builtin_return_address(0))
#define IS_OBSERVED(p) ((uintptr_t)(p) - ow_observing.private_begin >= ow_observing.private_bytes)
#define ACCESS(kind, p, bytes) \
  (IS_OBSERVED(p) ? ow_observing.kind((uintptr_t)(p), bytes, CALLER) : (void)0)
#define EVENT(kind, p, bytes) \
  (IS_OBSERVED(p) ? ow_observing.event(kind, (uintptr_t)(p), bytes, CALLER) : (void)0)

#define ACCESSES(N)                                                        \
  void __tsan_read##N(void *p) { ACCESS(read, p, N); }                     \
  void __tsan_write##N(void *p) { ACCESS(write, p, N); }                   \
  void __tsan_volatile_read##N(void *p) { EVENT(OW_VOLATILE_READ, p, N); } \
  void __tsan_volatile_write##N(void *p) { EVENT(OW_VOLATILE_WRITE, p, N); }
ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

void __tsan_read_range(void *p, size_t bytes) { ACCESS(read, p, bytes); }
void __tsan_write_range(void *p, size_t bytes) { ACCESS(write, p, bytes); }
void __tsan_vptr_update(void *p, void *table) { ACCESS(write, p, sizeof table); }

static void report_atomic(ow_event access, const void *p, size_t bytes, int order, uintptr_t pc) {
  if (!IS_OBSERVED(p)) return;
  const bool is_ordered = order != __ATOMIC_RELAXED;
  if (is_ordered && order != __ATOMIC_RELEASE) ow_observing.event(OW_ACQUIRE, (uintptr_t)p, 0, pc);
  ow_observing.event(access, (uintptr_t)p, bytes, pc);
  if (order >= __ATOMIC_RELEASE && access == OW_ATOMIC_WRITE)
    ow_observing.event(OW_RELEASE, (uintptr_t)p, 0, pc);
}

#define UPDATE(BITS, name, builtin)                                                      \
  uint##BITS##_t __tsan_atomic##BITS##_##name(uint##BITS##_t *p, uint##BITS##_t operand, \
                                              int order) {                               \
    report_atomic(OW_ATOMIC_WRITE, p, sizeof *p, order, CALLER);                         \
    return builtin(p, operand, __ATOMIC_SEQ_CST);                                        \
  }
#define COMPARE(BITS, name)                                                                 \
  bool __tsan_atomic##BITS##_##name(uint##BITS##_t *p, uint##BITS##_t *expected,            \
                                    uint##BITS##_t value, int order, int on_failure) {      \
    const bool is_stored = __atomic_compare_exchange_n(p, expected, value, false,           \
                                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    report_atomic(is_stored ? OW_ATOMIC_WRITE : OW_ATOMIC_READ, p, sizeof *p,               \
                  is_stored ? order : on_failure, CALLER);                                  \
    return is_stored;                                                                       \
  }
#define ATOMICS(BITS)                                                                    \
  uint##BITS##_t __tsan_atomic##BITS##_load(const uint##BITS##_t *p, int order) {        \
    report_atomic(OW_ATOMIC_READ, p, sizeof *p, order, CALLER);                          \
    return __atomic_load_n(p, __ATOMIC_SEQ_CST);                                         \
  }                                                                                      \
  void __tsan_atomic##BITS##_store(uint##BITS##_t *p, uint##BITS##_t value, int order) { \
    report_atomic(OW_ATOMIC_WRITE, p, sizeof *p,                                         \
                  order == __ATOMIC_RELAXED ? order : __ATOMIC_RELEASE, CALLER);         \
    __atomic_store_n(p, value, __ATOMIC_SEQ_CST);                                        \
  }                                                                                      \
  UPDATE(BITS, exchange, __atomic_exchange_n)                                            \
  UPDATE(BITS, fetch_add, __atomic_fetch_add)                                            \
  UPDATE(BITS, fetch_sub, __atomic_fetch_sub)                                            \
  UPDATE(BITS, fetch_and, __atomic_fetch_and)                                            \
  UPDATE(BITS, fetch_or, __atomic_fetch_or)                                              \
  UPDATE(BITS, fetch_xor, __atomic_fetch_xor)                                            \
  UPDATE(BITS, fetch_nand, __atomic_fetch_nand)                                          \
  COMPARE(BITS, compare_exchange_strong)                                                 \
  COMPARE(BITS, compare_exchange_weak)
ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

void __tsan_atomic_signal_fence(int order) {}

void __tsan_atomic_thread_fence(int order) {
  report_atomic(OW_ATOMIC_WRITE, NULL, 0, order, CALLER);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void *ow_traced_memmove(void *to, const void *from, size_t bytes) {
  if (bytes) ACCESS(read, from, bytes), ACCESS(write, to, bytes);
  return memmove(to, from, bytes);
}

void *ow_traced_memcpy(void *to, const void *from, size_t bytes) {
  if (bytes) ACCESS(read, from, bytes), ACCESS(write, to, bytes);
  return memcpy(to, from, bytes);
}

void *ow_traced_memset(void *to, int value, size_t bytes) {
  if (bytes) ACCESS(write, to, bytes);
  return memset(to, value, bytes);
}

#define LOCK(kind, name)                    \
  int ow_traced_##name(kind *lock) {        \
    const int error = pthread_##name(lock); \
    if (!error) EVENT(OW_ACQUIRE, lock, 0); \
    return error;                           \
  }
#define UNLOCK(kind, name)           \
  int ow_traced_##name(kind *lock) { \
    EVENT(OW_RELEASE, lock, 0);      \
    return pthread_##name(lock);     \
  }
LOCK(pthread_mutex_t, mutex_lock)
LOCK(pthread_mutex_t, mutex_trylock)
UNLOCK(pthread_mutex_t, mutex_unlock)
LOCK(pthread_spinlock_t, spin_lock)
LOCK(pthread_spinlock_t, spin_trylock)
UNLOCK(pthread_spinlock_t, spin_unlock)
LOCK(pthread_rwlock_t, rwlock_rdlock)
LOCK(pthread_rwlock_t, rwlock_wrlock)
UNLOCK(pthread_rwlock_t, rwlock_unlock)

// AddressSanitizer calls this before it prints a report.
void __asan_on_error(void) {
  if (ow_observing.explain) ow_observing.explain((uintptr_t)__asan_get_report_address());
}
