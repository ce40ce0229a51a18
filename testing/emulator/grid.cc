// A thread runs until it must wait, and a warp until none of its threads can go on. So each gets
// as far ahead of the others as CUDA allows.
#include "grid.h"

#include <err.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "accesses.h"
#include "order.h"
#include "profile.h"
#include "thread.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace ow::emulation {

alignas(1024) char dynamic_shared[dynamic_shared_capacity];
int lane_index;

namespace {

Thread threads[1024], *current;
int thread_count;
const Closure *body;
bool may_wait_for_grid;
uint64_t blocks_begun;
bool has_failed;                           // an assertion, in this launch
Thread *turns[warpSize + 1], **next_turn;  // the lanes that go on in this round, then null
Fiber *idle_fibers[Fiber::most], **idle_end = idle_fibers;

// With "none", no kernel runs, which leaves only the checks of its launch.
const std::string_view schedule = getenv("OPWRIGHT_SCHEDULE") ?: "forward";
const bool is_reversed = schedule == "reverse";

void run_threads();

// Lets the next lane of the round run; after the last, the scheduler. `spare` is the running fiber,
// if its thread has returned: a thread that starts takes it over, and so needs no switch.
void hand_over(Fiber *spare) {
  if (spare) *idle_end++ = spare;
  if (has_failed || !*next_turn) return Fiber::switch_to(Fiber::host);
  current = *next_turn++;
  threadIdx = current->index;
  lane_index = current->number % warpSize;
  order::run_thread(current->number);
  if (!current->fiber)
    current->fiber = idle_end > idle_fibers ? *--idle_end : new Fiber(run_threads);
  if (current->fiber != spare) Fiber::switch_to(*current->fiber);
}

void wait(State state) {
  current->state = state;
  hand_over(nullptr);
}

void run_threads() {
  for (;;) {
    body->run();
    current->state = State::done;
    hand_over(current->fiber);
  }
}

template <class T>
T in_order(T step, T count) {
  return is_reversed ? count - 1 - step : step;
}

// Completes the exchange that lane `first` waits at, if all its lanes are there. As on a GPU, lanes
// that have returned are not waited for.
bool complete_exchange(Thread *warp, int lanes, int first) {
  const unsigned mask = warp[first].mask;
  unsigned present = 0, votes = 0;
  bool orders_writes = true;
  for (int k = 0; k < lanes; k++) {
    if (!(mask >> k & 1) || warp[k].state == State::done) continue;
    if (warp[k].state != State::at_exchange || warp[k].mask != mask ||
        warp[k].combine != warp[first].combine)
      return false;
    present |= 1u << k;
    votes |= unsigned(warp[k].vote) << k;
    orders_writes &= warp[k].orders_writes;
  }
  if (const Combine combine = warp[first].combine) {
    if (present != ~0u)
      fault(warp[first], "uses the tensor cores without all 32 lanes of its warp");
    void *operands[warpSize];
    for (int k = 0; k < warpSize; k++) operands[k] = reinterpret_cast<void *>(warp[k].offered);
    combine(operands);
  }
  // Lanes that a short warp lacks are counted in, since a whole warp is cheaper to record.
  const unsigned lacking = lanes < warpSize ? ~0u << lanes : 0;
  order::pass_exchange((warp - threads) / warpSize, (mask | lacking) == ~0u ? ~0u : mask,
                       orders_writes);
  for (int k = 0; k < lanes; k++) {
    if (!(present >> k & 1)) continue;
    // The value of a lane that takes no part is undefined. All ones is NaN.
    warp[k].received = present >> warp[k].source & 1 ? warp[warp[k].source].offered : ~uint64_t(0);
    warp[k].votes = votes;
    warp[k].state = State::ready;
  }
  return true;
}

// Lets the lanes go on that wait at the same __activemask() as the first of them.
bool release_converged(Thread *warp, int lanes) {
  const Thread *first =
      std::ranges::find(warp, warp + lanes, State::at_convergence, &Thread::state);
  unsigned mask = 0;
  for (int k = first - warp; k < lanes; k++)
    mask |= unsigned(warp[k].state == State::at_convergence && warp[k].offered == first->offered)
            << k;
  for (int k = 0; k < lanes; k++) {
    if (mask >> k & 1) warp[k].votes = mask, warp[k].state = State::ready;
  }
  return mask;
}

void run_warp(Thread *warp, int lanes) {
  for (bool progress = true; progress;) {
    Thread **last = next_turn = turns;
    for (int step = 0; step < lanes; step++) {
      Thread &thread = warp[in_order(step, lanes)];
      if (thread.state == State::ready) *last++ = &thread;
    }
    *last = nullptr;
    if (*turns) hand_over(nullptr);
    if (has_failed) return;
    if (profile::is_on) profile::end_round(blocks_begun * warpSize + (warp - threads) / warpSize);
    progress = false;
    for (int k = 0; k < lanes; k++) {
      if (warp[k].state == State::at_exchange) progress |= complete_exchange(warp, lanes, k);
    }
    progress = progress || release_converged(warp, lanes);
  }
  for (int k = 0; k < lanes; k++) {
    if (warp[k].state != State::at_exchange) continue;
    fault(warp[k], "waits at a warp exchange that not all lanes of its mask %#x reach",
          warp[k].mask);
  }
}

// False if every thread has returned.
bool pass_barrier() {
  end_if_unwritten_was_read();
  Thread *end = threads + thread_count;
  const Thread *first =
      std::find_if(threads, end, [](const Thread &t) { return t.state == State::at_barrier; });
  if (first == end) return false;
  unsigned votes = 0;
  for (const Thread *t = threads; t < end; t++) {
    if (t->state == State::done || t->line != first->line ||
        (t->file != first->file && strcmp(t->file, first->file))) {
      fault(*t, "%s, so not all threads reach the barrier at %s:%d",
            t->state == State::done ? "has returned" : "waits at another barrier", first->file,
            first->line);
    }
    votes += t->vote;
  }
  for (Thread *t = threads; t < end; t++) t->votes = votes, t->state = State::ready;
  order::pass_barrier();
  return true;
}

// False if the block waits for the grid.
bool run_on() {
  const int warps = (thread_count + warpSize - 1) / warpSize;
  for (;;) {
    for (int step = 0; step < warps; step++) {
      const int first = in_order(step, warps) * warpSize;
      run_warp(threads + first, std::min(warpSize, thread_count - first));
      if (has_failed) return true;
    }
    if (!pass_barrier()) return true;
    if (threads->waits_for_grid) return false;
  }
}

bool run_block(uint3 index) {
  order::begin_block(blockIdx = index);
  blocks_begun++;
  for (Thread &thread : threads_of_block()) {
    thread.state = State::ready, thread.fiber = nullptr, thread.waits_for_grid = false;
    thread.copies.clear();
  }
  return run_on();
}

// A block that waits for the grid, while others use the one copy of shared memory.
class Suspended {
 public:
  Suspended() : index_(blockIdx), threads_(threads, threads + thread_count) {
    for (Region *region : shared_regions()) {
      const char *bytes = reinterpret_cast<char *>(region->begin);
      shared_.emplace_back(region, std::vector(bytes, bytes + region->bytes));
    }
  }

  // It goes on as a block of a new launch, which has written all of its shared memory.
  bool resume() {
    order::begin_block(blockIdx = index_);
    blocks_begun++;
    std::ranges::move(threads_, threads);
    for (const auto &[region, bytes] : shared_) {
      void *memory = memcpy(reinterpret_cast<void *>(region->begin), bytes.data(), bytes.size());
      record_access(races::WRITE, memory, bytes.size(), 0, 1);
    }
    order::pass_barrier();
    return run_on();
  }

  const Thread &first_thread() const { return threads_[0]; }

 private:
  uint3 index_;
  std::vector<Thread> threads_;
  std::vector<std::pair<Region *, std::vector<char>>> shared_;
};

void run_blocks(const void *kernel) {
  const uint64_t blocks = uint64_t(gridDim.x) * gridDim.y * gridDim.z;
  std::vector<Suspended> waiting;
  order::begin_launch(kernel, blockDim);
  for (uint64_t step = 0; step < blocks && !has_failed; step++) {
    if (!run_block(order::unflatten(in_order(step, blocks), gridDim))) waiting.emplace_back();
  }
  while (!waiting.empty() && !has_failed) {
    if (const Thread &first = waiting[0].first_thread(); waiting.size() < blocks) {
      errx(1, "emulated CUDA: not all blocks reach the grid's barrier at %s:%d", first.file,
           first.line);
    }
    order::begin_launch(kernel, blockDim);
    for (Suspended &block : std::exchange(waiting, {})) {
      if (!has_failed && !block.resume()) waiting.emplace_back();
    }
  }
}

void join_exchange(unsigned mask, uint64_t value, int source, bool vote, bool orders_writes = false,
                   Combine combine = nullptr) {
  if (!(mask >> lane() & 1))
    fault(*current, "is not in the mask %#x of its own warp exchange", mask);
  current->mask = mask, current->offered = value, current->source = source, current->vote = vote;
  current->orders_writes = orders_writes, current->combine = combine;
  wait(State::at_exchange);
}

}  // namespace

Thread &running_thread() { return *current; }
std::span<Thread> threads_of_block() { return {threads, size_t(thread_count)}; }

void fault(const Thread &thread, const char *format, ...) {
  fprintf(stderr, "emulated CUDA: thread (%u, %u, %u) of block (%u, %u, %u) ", thread.index.x,
          thread.index.y, thread.index.z, blockIdx.x, blockIdx.y, blockIdx.z);
  va_list args;
  va_start(args, format);
  vfprintf(stderr, format, args);
  va_end(args);
  fputc('\n', stderr);
  _Exit(1);
}

void fail_assertion(const char *message, const char *file, int line) {
  fprintf(stderr, "%s:%d: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file,
          line, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, message);
  has_failed = true;
  wait(State::done);
}

int barrier(bool vote, const char *file, int line) {
  current->vote = vote, current->file = file, current->line = line;
  wait(State::at_barrier);
  return current->votes;
}

void synchronise_grid(const char *file, int line) {
  if (!may_wait_for_grid)
    fault(*current, "waits for the grid at %s:%d, in a launch that is not cooperative", file, line);
  current->waits_for_grid = true;
  barrier(false, file, line);
  current->waits_for_grid = false;
}

unsigned converge() {
  current->offered = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  wait(State::at_convergence);
  return current->votes;
}

void collect(Combine combine, void *own) {
  join_exchange(~0u, reinterpret_cast<uintptr_t>(own), lane(), false, false, combine);
}

uint64_t exchange(unsigned mask, uint64_t value, int source) {
  join_exchange(mask, value, source, false);
  return current->received;
}

unsigned ballot(unsigned mask, bool vote) {
  join_exchange(mask, 0, lane(), vote);
  return current->votes;
}

void synchronise_warp(unsigned mask) { join_exchange(mask, 0, lane(), false, true); }

bool run_grid(const cudaLaunchConfig_t &config, bool is_cooperative, const void *kernel,
              const Closure &call) {
  if (schedule == "none") return true;
  body = &call;
  has_failed = false, may_wait_for_grid = is_cooperative;
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  for (int t = 0; t < thread_count; t++)
    threads[t].index = order::unflatten(t, blockDim), threads[t].number = t;
  add_region(dynamic_shared, config.dynamicSmemBytes, Space::shared, "the dynamic shared memory");
  add_arguments(&call, call.bytes());
  observe_launch();
  Fiber::enter_stacks();
  run_blocks(kernel);
  Fiber::leave_stacks();
  stop_observing();
  if (profile::is_on) profile::end_launch(config, kernel);
  remove_region(&call);
  remove_region(dynamic_shared);
  return !has_failed;
}

}  // namespace ow::emulation
