// One thread of the running block.
#ifndef OPWRIGHT_EMULATION_THREAD_H_
#define OPWRIGHT_EMULATION_THREAD_H_

#include <span>
#include <vector>

#include "cuda_runtime.h"
#include "fiber.h"

namespace ow::emulation {

enum class State { ready, at_barrier, at_exchange, at_convergence, done };

struct AsyncCopy {
  char *to;
  const char *from;
  int bytes, valid, group;
  uintptr_t pc;
};

struct Thread {
  State state;
  uint3 index;
  unsigned number;
  bool vote, orders_writes, waits_for_grid;
  unsigned mask, votes;  // at an exchange; at a barrier, `votes` is a count
  int source;
  uint64_t offered, received;
  Combine combine;  // null in a plain exchange
  const char *file;
  int line;
  Fiber *fiber;                   // null until it starts
  std::vector<AsyncCopy> copies;  // those that have not landed, the oldest first
  int committed_groups;
};

Thread &running_thread();
std::span<Thread> threads_of_block();

// Ends the process with a report, as a sanitizer does.
[[noreturn, gnu::format(printf, 2, 3)]] void fault(const Thread &thread, const char *format, ...);

}  // namespace ow::emulation

#endif
