// Traced code reports each of its memory accesses to the observer of the thread that runs it.
#ifndef OPWRIGHT_SANITIZERS_OBSERVER_H_
#define OPWRIGHT_SANITIZERS_OBSERVER_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// An atomic operation is ACQUIRE if it acquires, then its access, then RELEASE if it releases. A
// lock has only the first or the last, and a fence has both, at address 0.
typedef enum {
  OW_VOLATILE_READ,
  OW_VOLATILE_WRITE,
  OW_ATOMIC_READ,
  OW_ATOMIC_WRITE,
  OW_ACQUIRE,
  OW_RELEASE,
} ow_event;

// `pc` is a return address in the traced code.
typedef struct {
  // Accesses in this range are not reported. It starts as all of memory.
  uintptr_t private_begin, private_bytes;
  void (*read)(uintptr_t address, size_t bytes, uintptr_t pc);
  void (*write)(uintptr_t address, size_t bytes, uintptr_t pc);
  void (*event)(ow_event event, uintptr_t address, size_t bytes, uintptr_t pc);
  // If not null, it can say more about an address that AddressSanitizer is about to report.
  void (*explain)(uintptr_t address);
} ow_observer;

#define OW_NOT_OBSERVING UINTPTR_MAX

extern __thread ow_observer ow_observing
    __attribute__((visibility("default"), tls_model("initial-exec")));

#ifdef __cplusplus
}
#endif

#endif
