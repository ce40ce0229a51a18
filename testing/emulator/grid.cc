// A thread runs until it must wait, and a warp until none of its threads can go on. So each gets
// as far ahead of the others as CUDA allows, and a missing barrier shows in some order.
#include "grid.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string_view>
#include <vector>

#include "fiber.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace ow::emulation {

void *dynamic_shared;

namespace {

enum class State { ready, at_barrier, at_exchange, done };

struct Thread {
  State state;
  uint3 index;
  bool vote;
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
std::vector<Fiber *> idle_fibers;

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
  if (spare) idle_fibers.push_back(spare);
  if (has_failed || !*next_turn) return Fiber::switch_to(Fiber::host);
  current = *next_turn++;
  threadIdx = current->index;
  if (!current->fiber) {
    if (idle_fibers.empty()) idle_fibers.push_back(new Fiber(run_threads));
    current->fiber = idle_fibers.back();
    idle_fibers.pop_back();
  }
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
std::vector<T> in_order(T count) {
  static const char *setting = getenv("OPWRIGHT_SCHEDULE");
  static const std::string_view schedule = setting ? setting : "forward";
  std::vector<T> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (schedule == "reverse") std::reverse(order.begin(), order.end());
  // Seeded by the place alone, so that a case repeats by itself.
  if (schedule == "shuffled") std::shuffle(order.begin(), order.end(), std::minstd_rand(count + 1));
  return order;
}

uint3 unflatten(uint64_t index, dim3 size) {
  return {unsigned(index % size.x), unsigned(index / size.x % size.y),
          unsigned(index / size.x / size.y)};
}

// Completes the exchange that lane `first` waits at, if all its lanes are there. As on a GPU, lanes
// that have returned are not waited for.
bool complete_exchange(Thread *warp, int lanes, int first) {
  const unsigned mask = warp[first].mask;
  unsigned present = 0, votes = 0;
  for (int k = 0; k < lanes; k++) {
    if (!(mask >> k & 1) || warp[k].state == State::done) continue;
    if (warp[k].state != State::at_exchange || warp[k].mask != mask) return false;
    present |= 1u << k;
    votes |= unsigned(warp[k].vote) << k;
  }
  for (int k = 0; k < lanes; k++) {
    if (!(present >> k & 1)) continue;
    // The value of a lane that takes no part is undefined. All ones is NaN.
    warp[k].received = present >> warp[k].source & 1 ? warp[warp[k].source].offered : ~uint64_t(0);
    warp[k].votes = votes;
    warp[k].state = State::ready;
  }
  return true;
}

void run_warp(Thread *warp, int lanes, const std::vector<int> &lane_order) {
  for (bool progress = true; progress;) {
    Thread **last = next_turn = turns;
    for (int k : lane_order) {
      if (k < lanes && warp[k].state == State::ready) *last++ = &warp[k];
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
  return true;
}

void join_exchange(unsigned mask, uint64_t value, int source, bool vote) {
  if (!(mask >> lane() & 1))
    fault(*current, "is not in the mask %#x of its own warp exchange", mask);
  current->mask = mask, current->offered = value, current->source = source, current->vote = vote;
  wait(State::at_exchange);
}

}  // namespace

int lane() { return (current - threads) % warpSize; }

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

bool run_grid(const cudaLaunchConfig_t &config, const Closure &kernel) {
  body = &kernel;
  has_failed = false;
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  for (int t = 0; t < thread_count; t++) threads[t].index = unflatten(t, blockDim);
  const std::vector<int> warp_order = in_order((thread_count + warpSize - 1) / warpSize);
  const std::vector<int> lane_order = in_order(warpSize);
  std::vector<char> shared(config.dynamicSmemBytes);
  dynamic_shared = shared.data();

  for (uint64_t block : in_order(uint64_t(gridDim.x) * gridDim.y * gridDim.z)) {
    blockIdx = unflatten(block, gridDim);
    std::fill(shared.begin(), shared.end(), char(0xff));
    for (int t = 0; t < thread_count; t++) {
      threads[t].state = State::ready;
      threads[t].fiber = nullptr;
    }
    do {
      for (int w : warp_order) {
        run_warp(threads + w * warpSize, std::min(warpSize, thread_count - w * warpSize),
                 lane_order);
        if (has_failed) return false;
      }
    } while (pass_barrier());
  }
  return true;
}

}  // namespace ow::emulation
