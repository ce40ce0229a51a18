#include "fiber.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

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

constexpr size_t guard_bytes = 64 * 1024, slot_bytes = guard_bytes + Fiber::stack_bytes;

char *const stacks = static_cast<char *>(mmap(nullptr, Fiber::most *slot_bytes, PROT_NONE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
size_t stack_count;

Fiber *running = &Fiber::host;
void *host_fake_stack;
const void *host_stack;
size_t host_stack_bytes;

}  // namespace

Fiber Fiber::host;

void Fiber::enter_stacks() {
  __sanitizer_start_switch_fiber(&host_fake_stack, stacks, most * slot_bytes);
  __sanitizer_finish_switch_fiber(host_fake_stack, &host_stack, &host_stack_bytes);
}

void Fiber::leave_stacks() {
  __sanitizer_start_switch_fiber(&host_fake_stack, host_stack, host_stack_bytes);
  __sanitizer_finish_switch_fiber(host_fake_stack, nullptr, nullptr);
}

void Fiber::start() { running->entry_(); }

Fiber::Fiber(void (*entry)()) : stack_bytes_(stack_bytes), entry_(entry) {
  if (stacks == MAP_FAILED || stack_count == most) throw std::bad_alloc();
  char *stack = stacks + stack_count++ * slot_bytes + guard_bytes;
  // Each guard is a mapping of its own, and Linux allows too few for a whole grid.
  const size_t unguarded = stack_count > 1024 ? guard_bytes : 0;
  if (mprotect(stack - unguarded, stack_bytes + unguarded, PROT_READ | PROT_WRITE))
    throw std::bad_alloc();
  stack_ = reinterpret_cast<uintptr_t>(stack);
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

bool Fiber::is_on_a_stack(uintptr_t address) {
  return address - reinterpret_cast<uintptr_t>(stacks) < most * slot_bytes;
}

// A kernel that calls such a function never goes on, but host code may throw.
extern "C" [[gnu::visibility("default")]] void ow_emulated_no_return() {
  if (running == &Fiber::host) __asan_handle_no_return();
}

void Fiber::switch_to(Fiber &next) {
  ow_observing.private_begin = next.stack_, ow_observing.private_bytes = next.stack_bytes_;
  Fiber *previous = std::exchange(running, &next);
  ow_switch_stack(&previous->context_, &next.context_);
}

}  // namespace ow::emulation
