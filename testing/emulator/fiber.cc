#include "fiber.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

// AddressSanitizer must be told which stack is in use. These are null without it.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_start_switch_fiber(void **fake_stack,
                                                                              const void *bottom,
                                                                              size_t size);
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_finish_switch_fiber(void *fake_stack,
                                                                               const void **bottom,
                                                                               size_t *size);
}

#ifdef __x86_64__
// swapcontext makes a system call for each switch, which would be most of a test's time.
extern "C" void ow_switch_stack(void **from, void **to);
asm(R"(
  .pushsection .text
  .hidden ow_switch_stack
  .globl ow_switch_stack
ow_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");
#else
#define ow_switch_stack swapcontext
#endif

namespace ow::emulation {
namespace {

constexpr size_t stack_bytes = 256 * 1024, guard_bytes = 64 * 1024;

Fiber *running = &Fiber::host, *previous;

}  // namespace

Fiber Fiber::host;

// The sanitizer reports the stack that was left, which is how the host's becomes known.
void Fiber::arrive(void *fake_stack) {
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(fake_stack, &previous->stack_, &previous->stack_bytes_);
}

void Fiber::start() {
  arrive(nullptr);
  running->entry_();
}

Fiber::Fiber(void (*entry)()) : stack_bytes_(stack_bytes), entry_(entry) {
  void *memory = mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory, guard_bytes, PROT_NONE);
  char *stack = static_cast<char *>(memory) + guard_bytes;
  stack_ = stack;
#ifdef __x86_64__
  // The stacks' tops are staggered, or they would all share a few sets of the cache.
  char *top = stack + stack_bytes - reinterpret_cast<uintptr_t>(stack) / guard_bytes % 64 * 64;
  // Six saved registers, where to go, and the slot of a return address, which aligns the frame.
  void **frame = reinterpret_cast<void **>(top) - 8;
  frame[5] = frame[7] = nullptr;
  frame[6] = reinterpret_cast<void *>(start);
  context_ = frame;
#else
  getcontext(&context_);
  context_.uc_stack = {stack, 0, stack_bytes};
  makecontext(&context_, start, 0);
#endif
}

void Fiber::switch_to(Fiber &next) {
  void *fake_stack = nullptr;
  previous = std::exchange(running, &next);
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&fake_stack, next.stack_, next.stack_bytes_);
  ow_switch_stack(&previous->context_, &next.context_);
  arrive(fake_stack);
}

}  // namespace ow::emulation
