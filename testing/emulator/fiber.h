// A stack of its own to run on, and the switch to and from it.
#ifndef OPWRIGHT_EMULATION_FIBER_H_
#define OPWRIGHT_EMULATION_FIBER_H_

#include <stddef.h>
#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace ow::emulation {

class Fiber {
 public:
  // Makes the next resume() call `entry`, which must end in a suspend() that is never resumed.
  void restart(void (*entry)());
  // From the scheduler: runs the fiber until it suspends.
  void resume();
  // From the fiber.
  void suspend();

#ifdef __x86_64__
  using Context = void *;
#else
  using Context = ucontext_t;
#endif

 private:
  static void start();
  char *stack_ = nullptr;
  void (*entry_)() = nullptr;
  Context context_;
};

}  // namespace ow::emulation

#endif
