// A stack of its own to run on, and the switch to and from it.
#ifndef OPWRIGHT_EMULATION_FIBER_H_
#define OPWRIGHT_EMULATION_FIBER_H_

#include <stddef.h>
#include <stdint.h>
#ifndef __x86_64__
#include <ucontext.h>
#endif

#include "ow_observer.h"

namespace ow::emulation {

class Fiber {
 public:
  // One for each thread of a block, or of all blocks in a cooperative launch.
  static constexpr size_t most = 1 << 17, stack_bytes = 256 * 1024;

  // Its first turn calls `entry`, which must never return.
  explicit Fiber(void (*entry)());
  // The stack that the program started on.
  static Fiber host;
  // Suspends the running fiber, until another switches to it.
  static void switch_to(Fiber &next);
  // Before and after a launch. AddressSanitizer takes all fibers' stacks for one meanwhile, since
  // to tell it of each switch would take longer than the switch.
  static void enter_stacks();
  static void leave_stacks();
  static bool is_on_a_stack(uintptr_t address);

#ifdef __x86_64__
  using Context = void *;
#else
  using Context = ucontext_t;
#endif

 private:
  Fiber() = default;
  static void start();
  uintptr_t stack_ = 0;
  size_t stack_bytes_ = OW_NOT_OBSERVING;
  void (*entry_)() = nullptr;
  Context context_;
};

}  // namespace ow::emulation

#endif
