#include "order.h"

#include <err.h>

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <vector>

#include "symbols.h"

namespace ow::emulation::order {

Clock clock;

namespace {

using races::record_at, races::thread_of, races::time_of;

// The clock's times are divided among streams' turns, launches and blocks.
struct Turn {
  Time begin;
  const void *stream;
};
struct Launch {
  Time begin;
  const void *kernel;
  dim3 threads;
};
struct Block {
  Time begin;
  uint3 index;
};
std::vector<Turn> turns;
std::vector<Launch> launches;
std::vector<Block> blocks;
Time queued_at, first_overlap;  // of this work: 0 if no other stream has run since it was queued

template <class Span>
const Span &holding(const std::vector<Span> &spans, Record record) {
  return std::ranges::upper_bound(spans, time_of(record), {}, &Span::begin)[-1];
}

Time tick() {
  if (!++clock.time) errx(2, "emulated CUDA: the race detector's clock has run out");
  run_thread(thread_of(clock.now));
  return clock.time;
}

// Whose accesses a fact is about: a thread's number, or one of these plus that of a warp or thread.
enum { NOBODY = -1, WARP = 1024, ATOMICS_OF = 2048, WHOLE_BLOCK = 4096 };

// What a fence has released or an atomic acquired: one fact, and all that two other nodes hold. A
// vector clock would be as long as the grid, and be copied by every block.
struct Node {
  Node *newer, *older;
  int who = NOBODY;
  Time block = 0, until = 0;
  bool within_block = false;
  uint64_t search = 0;  // the last that came by
};
std::deque<Node> nodes;
std::unordered_map<uintptr_t, Node *> released_at;
struct {
  Node *acquired, *fenced;
} knowledge[1024];

Node *join(Node *newer, Node *older) {
  return !older || newer == older ? newer : !newer ? older : &nodes.emplace_back(newer, older);
}

Node *with_fact(Node *rest, int who, Time until, bool within_block) {
  return &nodes.emplace_back(rest, nullptr, who, time_of(clock.block), until, within_block);
}

void share_knowledge(int first, int count, auto takes_part) {
  if (nodes.empty()) return;
  const races::Unobserved pause;
  Node *acquired = nullptr, *fenced = nullptr, *last_acquired = nullptr, *last_fenced = nullptr;
  for (int k = 0; k < count; k++) {
    if (!takes_part(k)) continue;
    const auto [own_acquired, own_fenced] = knowledge[first + k];
    if (own_acquired != last_acquired) acquired = join(last_acquired = own_acquired, acquired);
    if (own_fenced != last_fenced) fenced = join(last_fenced = own_fenced, fenced);
  }
  for (int k = 0; k < count; k++) {
    if (takes_part(k)) knowledge[first + k] = {acquired, fenced};
  }
}

// Walks from a node, the newest facts first, only as far as each question needs.
class Search {
 public:
  void forget() { root_ = nullptr; }

  bool finds(Node *root, Record earlier) {
    if (root != root_) root_ = root, number_++, pending_.assign(1, root), found_ = Found();
    const Time block = holding(blocks, earlier).begin;
    const int thread = thread_of(earlier);
    const bool is_atomic = races::kind_of(earlier) == races::ATOMIC_WRITE;
    const auto is_covered_by = [&](int who) {
      const auto fact = found_.find(key(block, who));
      return fact != found_.end() && time_of(earlier) < fact->second;
    };
    while (!is_covered_by(WHOLE_BLOCK) && !is_covered_by(thread) &&
           !is_covered_by(WARP + thread / warpSize) &&
           !(is_atomic && is_covered_by(ATOMICS_OF + thread))) {
      if (!advance_to(block)) return false;
    }
    return true;
  }

 private:
  using Found = std::unordered_map<uint64_t, Time>;
  static uint64_t key(Time block, int who) { return uint64_t(block) << 32 | who; }

  bool advance_to(Time block) {
    while (!pending_.empty()) {
      Node *node = pending_.back();
      pending_.pop_back();
      if (!node || node->search == number_) continue;
      node->search = number_;
      pending_.insert(pending_.end(), {node->older, node->newer});
      if (node->who == NOBODY || (node->within_block && node->block != time_of(clock.block)))
        continue;
      Time &until = found_[key(node->block, node->who)];
      until = std::max(until, node->until);
      if (node->block == block) return true;
    }
    return false;
  }

  Node *root_ = nullptr;
  uint64_t number_ = 0;
  std::vector<Node *> pending_;
  Found found_;
} search;

void advance(WarpClock &warp, unsigned lanes) {
  if (lanes == ~0u) {
    warp.all = clock.time;
    return;
  }
  Time joined[warpSize] = {};
  for (unsigned rest = lanes; rest; rest &= rest - 1) {
    const Time *own = warp.known[__builtin_ctz(rest)];
    for (int k = 0; k < warpSize; k++) joined[k] = std::max(joined[k], own[k]);
  }
  for (unsigned rest = lanes; rest; rest &= rest - 1) joined[__builtin_ctz(rest)] = clock.time;
  for (unsigned rest = lanes; rest; rest &= rest - 1)
    std::copy_n(joined, warpSize, warp.known[__builtin_ctz(rest)]);
  warp.latest = clock.time;
}

int thread_count() {
  const dim3 size = launches.back().threads;
  return size.x * size.y * size.z;
}

std::string text(uint3 index) {
  return "(" + std::to_string(index.x) + ", " + std::to_string(index.y) + ", " +
         std::to_string(index.z) + ")";
}

}  // namespace

void begin_stream(const void *stream) { turns.push_back({tick(), stream}); }

void begin_work(Time queued) {
  const auto other = std::ranges::find_if(turns, [&](const Turn &turn) {
    return turn.begin > queued && turn.stream != turns.back().stream;
  });
  queued_at = queued, first_overlap = other == turns.end() ? 0 : other->begin;
}

bool overlaps_other_work() { return first_overlap; }

void restart() {
  clock.time = 0;
  turns.clear(), launches.clear(), blocks.clear();
  for (Warp &warp : clock.warps) {
    for (WarpClock *each : {&warp.reads, &warp.writes}) {
      if (each->latest) *each = {};
      each->all = 0;
    }
  }
}

void begin_launch(const void *kernel, dim3 threads) {
  launches.push_back({tick(), kernel, threads});
  clock.settled = record_at(first_overlap ? first_overlap : clock.time);
  if (nodes.empty()) return;
  nodes.clear(), released_at.clear();
  for (auto &own : knowledge) own = {};
}

void begin_block(uint3 index) {
  blocks.push_back({tick(), index});
  clock.block = clock.barrier = record_at(clock.time);
  if (nodes.empty()) return;
  std::fill_n(knowledge, thread_count(), std::remove_extent_t<decltype(knowledge)>());
  search.forget();
}

void pass_barrier() {
  clock.barrier = record_at(tick());
  share_knowledge(0, thread_count(), [](int) { return true; });
}

void pass_exchange(int warp, unsigned lanes, bool orders_writes) {
  tick();
  advance(clock.warps[warp].reads, lanes);
  if (!orders_writes) return;
  advance(clock.warps[warp].writes, lanes);
  share_knowledge(warp * warpSize, std::min(warpSize, thread_count() - warp * warpSize),
                  [=](int k) { return lanes >> k & 1; });
}

void fence(bool within_block) {
  const races::Unobserved pause;
  if (nodes.empty()) search.forget();
  const int thread = thread_of(clock.now);
  const WarpClock &warp = clock.warps[thread / warpSize].writes;
  const Time barrier = time_of(clock.barrier);
  Node *all = join(knowledge[thread].acquired, knowledge[thread].fenced);
  all = with_fact(all, WHOLE_BLOCK, barrier, within_block);
  if (warp.all > barrier) all = with_fact(all, WARP + thread / warpSize, warp.all, within_block);
  for (int lane = 0; lane < warpSize && warp.latest > barrier; lane++) {
    const Time until = warp.known[thread % warpSize][lane];
    if (until > barrier)
      all = with_fact(all, thread / warpSize * warpSize + lane, until, within_block);
  }
  knowledge[thread].fenced = with_fact(all, thread, tick(), within_block);
}

bool has_fenced() { return knowledge[thread_of(clock.now)].fenced; }

void acquire(uintptr_t address) {
  if (nodes.empty()) return;
  const races::Unobserved pause;
  Node *&acquired = knowledge[thread_of(clock.now)].acquired;
  if (const auto found = released_at.find(address); found != released_at.end())
    acquired = join(found->second, acquired);
}

// The atomic itself is released too, so the last block to count itself may reset the counter.
void release(uintptr_t address) {
  if (!has_fenced()) return;
  const races::Unobserved pause;
  const int thread = thread_of(clock.now);
  Node *&released = released_at[address];
  released =
      join(with_fact(knowledge[thread].fenced, ATOMICS_OF + thread, tick(), false), released);
}

bool precedes_indirectly(Record earlier) {
  const races::Unobserved pause;
  if (time_of(earlier) < launches.back().begin) {
    const Turn &turn = holding(turns, earlier);
    return turn.stream == turns.back().stream || turn.begin <= queued_at;
  }
  Node *acquired = knowledge[thread_of(clock.now)].acquired;
  return acquired && search.finds(acquired, earlier);
}

std::string author_of(Record record) {
  const Launch &launch = holding(launches, record);
  if (!launch.kernel) return "a copy or a fill";
  return "thread " + text(unflatten(thread_of(record), launch.threads)) + " of block " +
         text(holding(blocks, record).index) + " of the kernel `" +
         symbol_at(reinterpret_cast<uintptr_t>(launch.kernel)).value().name() + "`";
}

const char *remedy_for(Record earlier) {
  if (time_of(earlier) < launches.back().begin)
    return "They are on different streams. Queue all of a call's work on the caller's stream.";
  if (earlier < clock.block)
    return "Blocks run in any order. Use atomics, separate elements or another launch.";
  if (thread_of(earlier ^ clock.now) < warpSize)
    return "Put __syncwarp() or __syncthreads() between them, or use atomics.";
  return "Put __syncthreads() between them, or use atomics.";
}

uint3 unflatten(uint64_t index, dim3 size) {
  if (index < size.x) return {unsigned(index), 0, 0};
  return {unsigned(index % size.x), unsigned(index / size.x % size.y),
          unsigned(index / size.x / size.y)};
}

}  // namespace ow::emulation::order
