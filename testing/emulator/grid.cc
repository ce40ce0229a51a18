// A thread runs until it must wait, and a warp until none of its threads can go on. So each gets
// as far ahead of the others as CUDA allows.
#include "grid.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "accesses.h"
#include "fiber.h"
#include "order.h"
#include "regions.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace ow::emulation {

void *dynamic_shared;
int lane_index;

namespace {

enum class State { ready, at_barrier, at_exchange, done };

struct Thread {
  State state;
  uint3 index;
  unsigned number;
  bool vote, orders_writes;
  unsigned mask, votes;  // at an exchange; at a barrier, `votes` is a count
  int source;
  uint64_t offered, received;
  const char *file;
  int line;
  Fiber *fiber;  // null until it starts
};

Thread threads[1024], *current;
int thread_count;
const Closure *body;
bool has_failed;                           // an assertion, in this launch
Thread *turns[warpSize + 1], **next_turn;  // the lanes that go on in this round, then null
Fiber *idle_fibers[Fiber::most], **idle_end = idle_fibers;

// With "none", no kernel runs, which leaves only the checks of its launch.
const std::string_view schedule = getenv("OPWRIGHT_SCHEDULE") ?: "forward";
const bool is_reversed = schedule == "reverse";

[[noreturn, gnu::format(printf, 2, 3)]] void fault(const Thread &thread, const char *format, ...) {
  fprintf(stderr, "emulated CUDA: thread (%u, %u, %u) of block (%u, %u, %u) ", thread.index.x,
          thread.index.y, thread.index.z, blockIdx.x, blockIdx.y, blockIdx.z);
  va_list args;
  va_start(args, format);
  vfprintf(stderr, format, args);
  va_end(args);
  fputc('\n', stderr);
  _Exit(1);
}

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
    if (warp[k].state != State::at_exchange || warp[k].mask != mask) return false;
    present |= 1u << k;
    votes |= unsigned(warp[k].vote) << k;
    orders_writes &= warp[k].orders_writes;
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
    progress = false;
    for (int k = 0; k < lanes; k++) {
      if (warp[k].state == State::at_exchange) progress |= complete_exchange(warp, lanes, k);
    }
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

void run_block(uint3 index) {
  order::begin_block(blockIdx = index);
  for (int t = 0; t < thread_count; t++) {
    threads[t].state = State::ready;
    threads[t].fiber = nullptr;
  }
  const int warps = (thread_count + warpSize - 1) / warpSize;
  do {
    for (int step = 0; step < warps; step++) {
      const int first = in_order(step, warps) * warpSize;
      run_warp(threads + first, std::min(warpSize, thread_count - first));
      if (has_failed) return;
    }
  } while (pass_barrier());
}

void join_exchange(unsigned mask, uint64_t value, int source, bool vote,
                   bool orders_writes = false) {
  if (!(mask >> lane() & 1))
    fault(*current, "is not in the mask %#x of its own warp exchange", mask);
  current->mask = mask, current->offered = value, current->source = source, current->vote = vote;
  current->orders_writes = orders_writes;
  wait(State::at_exchange);
}

}  // namespace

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

uint64_t exchange(unsigned mask, uint64_t value, int source) {
  join_exchange(mask, value, source, false);
  return current->received;
}

unsigned ballot(unsigned mask, bool vote) {
  join_exchange(mask, 0, lane(), vote);
  return current->votes;
}

void synchronise_warp(unsigned mask) { join_exchange(mask, 0, lane(), false, true); }

bool run_grid(const cudaLaunchConfig_t &config, const void *kernel, const Closure &call) {
  if (schedule == "none") return true;
  body = &call;
  has_failed = false;
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  for (int t = 0; t < thread_count; t++)
    threads[t].index = order::unflatten(t, blockDim), threads[t].number = t;
  std::vector<char> shared(config.dynamicSmemBytes);
  dynamic_shared = shared.data();
  add_region(shared.data(), shared.size(), Space::shared, "the dynamic shared memory");
  add_arguments(&call, call.bytes());
  order::begin_launch(kernel, blockDim);
  observe_launch();
  Fiber::enter_stacks();

  const uint64_t blocks = uint64_t(gridDim.x) * gridDim.y * gridDim.z;
  for (uint64_t step = 0; step < blocks && !has_failed; step++)
    run_block(order::unflatten(in_order(step, blocks), gridDim));

  Fiber::leave_stacks();
  stop_observing();
  remove_region(&call);
  remove_region(shared.data());
  return !has_failed;
}

}  // namespace ow::emulation
