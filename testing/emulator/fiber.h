// A stack of its own to run on, and the switch to and from it.
#ifndef OPWRIGHT_EMULATION_FIBER_H_
#define OPWRIGHT_EMULATION_FIBER_H_

#include <stddef.h>
#include <stdint.h>
#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace ow::emulation {

class Fiber {
 public:
  // One for each thread of the largest block.
  static constexpr size_t most = 1024, stack_bytes = 256 * 1024;

  // Its first turn calls `entry`, which must never return.
  explicit Fiber(void (*entry)());
  // The stack that the program started on.
  static Fiber host;
  // Suspends the running fiber, until another switches to it.
  static void switch_to(Fiber &next);
  static bool is_on_a_stack(uintptr_t address);

#ifdef __x86_64__
  using Context = void *;
#else
  using Context = ucontext_t;
#endif

 private:
  Fiber() = default;
  static void start();
  static void arrive(void *fake_stack);
  const void *stack_ = nullptr;
  size_t stack_bytes_ = 0;
  void (*entry_)() = nullptr;
  Context context_;
};

}  // namespace ow::emulation

#endif
