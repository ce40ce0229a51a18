#include "workers.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <semaphore.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <unordered_map>

#include "opwright/tensor.h"
#include "testing/races/shadow.h"

extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                         void (*)(const volatile void *));

namespace {

using namespace ow::races;

constexpr int most_workers = 8, pieces_per_worker = 4;
// A task's own frames are within this much below the frame that calls it.
constexpr size_t task_stack_bytes = 1 << 20;
constexpr int window_bits = 30;

// For each worker: what it did before that time is known to have happened.
using VectorClock = std::array<Time, most_workers>;

// Only the worker whose turn it is touches these.
Time now;
int worker;
VectorClock known;
std::unordered_map<uintptr_t, VectorClock> released_at;
std::unordered_map<uintptr_t, Shadow> windows;
struct Site {
  uintptr_t pc, window;
  Shadow *shadow;
  Record number;
} sites[4096];

thread_local bool is_in_loop;

Shadow &shadow_of(uintptr_t window) {
  return windows.try_emplace(window, size_t(1) << window_bits).first->second;
}

// Calls visit(window, offset, bytes) for each part of a range.
void in_windows(uintptr_t address, size_t bytes, auto visit) {
  for (size_t part; bytes; address += part, bytes -= part) {
    const size_t offset = address % (size_t(1) << window_bits);
    part = std::min(bytes, (size_t(1) << window_bits) - offset);
    visit(address >> window_bits, offset, part);
  }
}

struct Order {
  static bool precedes(Record earlier) {
    return thread_of(earlier) == worker || time_of(earlier) < known[thread_of(earlier)];
  }

  [[gnu::noinline]] static void conflict(Record earlier, Record later) {
    if (kind_of(earlier) & kind_of(later) & ATOMIC_READ) return;
    const Unobserved pause;
    fputs("a data race between two workers of one ow_parallel_for\n", stderr);
    for (const Record record : {earlier, later})
      fprintf(stderr, "  worker %d %s%s\n", thread_of(record), verb_of(record),
              place_of(record).c_str());
    fputs("  Give each piece memory of its own, such as ow_scratch taken within the task.\n",
          stderr);
    _Exit(1);
  }
};

template <Kind KIND>
void access(uintptr_t address, size_t bytes, uintptr_t pc) {
  Site &site = sites[pc / 4 % std::size(sites)];
  in_windows(address, bytes, [&](uintptr_t window, size_t offset, size_t part) {
    if (site.pc != pc || site.window != window) [[unlikely]] {
      const Unobserved pause;
      site = {pc, window, &shadow_of(window), site_at(pc)};
    }
    const Record record = with_kind(record_at(now, worker), KIND) | site.number;
    site.shadow->for_each_cell(offset, part,
                               [&](Page &page, size_t cell) __attribute__((always_inline)) {
                                 Shadow::access<KIND>(page, cell, record, Order());
                               });
  });
}

void join(VectorClock &into, const VectorClock &other) {
  for (int k = 0; k < most_workers; k++) into[k] = std::max(into[k], other[k]);
}

// In C, volatile makes nothing atomic.
void on_event(ow_event event, uintptr_t address, size_t bytes, uintptr_t pc) {
  const Unobserved pause;
  switch (event) {
    case OW_VOLATILE_READ: return access<READ>(address, bytes, pc);
    case OW_VOLATILE_WRITE: return access<WRITE>(address, bytes, pc);
    case OW_ATOMIC_READ: return access<ATOMIC_READ>(address, bytes, pc);
    case OW_ATOMIC_WRITE: return access<ATOMIC_WRITE>(address, bytes, pc);
    case OW_ACQUIRE: return join(known, released_at[address]);
    case OW_RELEASE: known[worker] = ++now; return join(released_at[address], known);
  }
}

// The heap may give a worker what another has freed.
void on_allocation(const volatile void *memory, size_t bytes) {
  if (ow_observing.private_bytes == OW_NOT_OBSERVING) return;
  const Unobserved pause;
  in_windows(
      reinterpret_cast<uintptr_t>(memory), (bytes + 15) / 16 * 16,
      [](uintptr_t window, size_t offset, size_t part) { shadow_of(window).forget(offset, part); });
}

struct Loop {
  ow_task task;
  void *context;
  int64_t count, grain, grains, pieces, piece;
  int workers;
  pthread_barrier_t arrival;
  sem_t turns[most_workers + 1];
  ow_status status;
  std::string message;
};

void run_piece(void *context) {
  const Loop &loop = *static_cast<Loop *>(context);
  const auto start = [&](int64_t piece) {
    return ow_min_i64(piece * loop.grains / loop.pieces * loop.grain, loop.count);
  };
  const uintptr_t frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  ow_observing = {frame - task_stack_bytes, task_stack_bytes, access<READ>, access<WRITE>,
                  on_event};
  loop.task(loop.context, start(loop.piece), start(loop.piece + 1));
}

// No worker goes on until all are here, so each is another thread, with its own thread-local data.
// Neighbouring pieces go to different workers.
void take_turn(void *context, int64_t own, int64_t) {
  Loop &loop = *static_cast<Loop *>(context);
  pthread_barrier_wait(&loop.arrival);
  while (sem_wait(&loop.turns[own])) continue;
  is_in_loop = true;
  worker = own;
  known.fill(1);
  for (loop.piece = own; loop.piece < loop.pieces && !loop.status; loop.piece += loop.workers) {
    loop.status = ow_protect(run_piece, &loop);
    ow_observing = {.private_bytes = OW_NOT_OBSERVING};
    if (loop.status) loop.message = ow_last_error();
  }
  is_in_loop = false;
  sem_post(&loop.turns[own + 1]);
}

}  // namespace

void spread_and_check(__typeof__(ow_parallel_for) *spread, int64_t count, int64_t grain,
                      ow_task task, void *context) {
  [[maybe_unused]] static const int hooks =
      __sanitizer_install_malloc_and_free_hooks(on_allocation, [](const volatile void *) {});
  grain = ow_max_i64(1, ow_min_i64(grain, count));
  const int64_t grains = ow_ceil_div(count, grain);
  const int workers = std::min<int64_t>({grains, ow_num_threads(), most_workers});
  if (workers < 2 || is_in_loop) return spread(count, grain, task, context);

  // Static, since ow_raise runs no destructor.
  static Loop loop;
  loop = {task, context, count, grain, grains, ow_min_i64(grains, workers * pieces_per_worker)};
  loop.workers = workers;
  pthread_barrier_init(&loop.arrival, nullptr, workers);
  for (int k = 0; k <= workers; k++) sem_init(&loop.turns[k], 0, k == 0);
  now = 1;
  spread(workers, 1, take_turn, &loop);
  pthread_barrier_destroy(&loop.arrival);
  windows.clear(), released_at.clear();
  for (Site &site : sites) site.pc = 0;
  if (loop.status) ow_raise(loop.status, "%s", loop.message.c_str());
}
