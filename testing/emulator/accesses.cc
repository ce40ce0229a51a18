#include "accesses.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <unordered_set>

#include "grid.h"
#include "order.h"
#include "profile.h"
#include "thread.h"

namespace ow::emulation {
namespace {

using namespace races;

// An instruction mostly accesses the region that it did last time.
Region nowhere;
struct Site {
  uintptr_t pc = 0;
  Region *region = &nowhere;
  Record number = 0;
} sites[4096];

// A read that only feeds an atomicCAS, atomicMin or atomicMax of the same address, as in the CUDA
// manual's loops, can be stale without harm. Its instruction is then known for the launch.
std::unordered_set<uint32_t> peeks;
struct {
  uintptr_t address;
  Record record;
} last_access;

bool has_read_unwritten;
uintptr_t stack_of_atomic;  // the private range, while an atomic's own accesses are not observed

std::string described(Record record) {
  return order::author_of(record) + " " + verb_of(record) + place_of(record);
}

[[noreturn]] void fault(const std::string &what, Record now, const std::string &remedy) {
  fprintf(stderr, "emulated CUDA: %s\n  %s\n  %s\n", what.c_str(), described(now).c_str(),
          remedy.c_str());
  _Exit(1);
}

std::string byte_of(const Region &region, uintptr_t address) {
  return "byte " + std::to_string(address - region.begin) + " of " + region.name;
}

const char *const host_pointer_remedy =
    "Pass the data by value, or put it in `stream.scratch` or a __constant__ array.";

[[gnu::noinline]] void refill(Site &site, Kind kind, uintptr_t address, size_t bytes,
                              uintptr_t pc) {
  const Unobserved pause;
  if (site.pc != pc) site.pc = pc, site.number = site_at(pc);
  site.region = region_at(address);
  if (site.region && site.region->holds(address, bytes)) return;
  const Record now = with_kind(order::clock.now, kind) | site.number;
  if (site.region)
    fault("an access out of bounds, from " + byte_of(*site.region, address), now,
          "Mend the index.");
  if (address - reinterpret_cast<uintptr_t>(dynamic_shared) < dynamic_shared_capacity) {
    fault("an access out of bounds of the dynamic shared memory", now,
          "Mend the index, or ask for more in the launch.");
  }
  if (Fiber::is_on_a_stack(address)) {
    fault("a pointer to another thread's local variable", now,
          "Share the value through __shared__ memory or a shuffle.");
  }
  if (const std::string owner = owner_of(address); !owner.empty())
    fault("a host pointer on the device, to " + owner, now, host_pointer_remedy);
  fault("a host pointer on the device, or an access out of bounds", now,
        "The address is in no memory of the device.");
}

// AddressSanitizer checks first, and the host's stack has changed since the launch was queued.
void explain(uintptr_t address) {
  const Unobserved pause;
  if (const std::string owner = region_at(address) ? "" : owner_of(address); !owner.empty()) {
    fprintf(stderr, "emulated CUDA: a host pointer on the device, to %s\n  in %s\n  %s\n",
            owner.c_str(), order::author_of(order::clock.now).c_str(), host_pointer_remedy);
  }
}

[[gnu::noinline]] void judge(const Region &region, uintptr_t address, Record earlier, Record now) {
  const Unobserved pause;
  const auto is_harmless = [](Record read, Record update) {
    return kind_of(update) == ATOMIC_WRITE &&
           (kind_of(read) == ATOMIC_READ || (is_read(read) && peeks.contains(site_of(read))));
  };
  if (is_harmless(earlier, now) || is_harmless(now, earlier) || order::precedes_indirectly(earlier))
    return;
  const char *space = region.space == Space::shared ? "shared" : "global";
  fault(std::string("a data race in ") + space + " memory, on " + byte_of(region, address) +
            "\n  " + described(earlier),
        now, order::remedy_for(earlier));
}

template <bool IN_SHARED>
struct Order {
  const Region &region;
  uintptr_t address;

  [[gnu::always_inline]] static bool precedes(Record earlier) {
    return order::precedes<IN_SHARED>(earlier);
  }
  void conflict(Record earlier, Record now) const { judge(region, address, earlier, now); }
};

[[gnu::always_inline]] inline bool is_written(const Page &page, size_t cell) {
  const Record block = order::clock.block;
  return (page.writes && page.writes[cell] >= block) ||
         (page.atomics && page.atomics[cell].first >= block);
}

bool is_being_copied(uintptr_t address) {
  return std::ranges::any_of(threads_of_block(), [&](const Thread &thread) {
    return std::ranges::any_of(thread.copies, [&](const AsyncCopy &copy) {
      return address - reinterpret_cast<uintptr_t>(copy.to) < size_t(copy.bytes);
    });
  });
}

// A wide read may take in padding, or the unwritten end of a row. Those bytes become all ones,
// which is NaN, so that they spoil any result that uses them.
[[gnu::noinline]] void read_unwritten(Region &region, uintptr_t address, size_t bytes, Record now) {
  const Unobserved pause;
  bool any_written = false;
  char *next = reinterpret_cast<char *>(address);
  region.shadow.for_each_cell(address - region.begin, bytes, [&](Page &page, size_t cell) {
    if (is_written(page, cell)) any_written = true;
    else memset(next, 0xff, 1 << page.shift);
    next += 1 << page.shift;
  });
  if (any_written || has_read_unwritten) return;
  if (is_being_copied(address)) {
    fault("a read before an asynchronous copy has landed, on " + byte_of(region, address), now,
          "The copying thread must commit it and wait for it. Others then need a barrier.");
  }
  has_read_unwritten = true;
  fprintf(stderr, "emulated CUDA: a read of shared memory before any write, on %s\n  %s\n  %s\n",
          byte_of(region, address).c_str(), described(now).c_str(),
          "Each block must write it first, and wait at a barrier.");
}

[[noreturn, gnu::noinline]] void wrote_read_only(const Region &region, uintptr_t address,
                                                 Record now) {
  const Unobserved pause;
  fault("a write to read-only memory, on " + byte_of(region, address), now,
        "A kernel may write only its results, scratch memory and shared memory.");
}

template <Kind KIND, bool NEEDS_VALUE>
[[gnu::noinline]] void access_shared(Region &region, uintptr_t address, size_t bytes, Record now) {
  if (NEEDS_VALUE && KIND == ATOMIC_WRITE) read_unwritten(region, address, bytes, now);
  bool all_written = true;
  region.shadow.for_each_cell(address - region.begin, bytes,
                              [&](Page &page, size_t cell) __attribute__((always_inline)) {
                                if (NEEDS_VALUE) all_written &= is_written(page, cell);
                                Shadow::access<KIND>(page, cell, now, Order<true>{region, address});
                              });
  if (!all_written && KIND != ATOMIC_WRITE) read_unwritten(region, address, bytes, now);
}

template <Kind KIND>
[[gnu::noinline]] void access_global(Region &region, uintptr_t address, size_t bytes, Record now) {
  region.shadow.for_each_cell(
      address - region.begin, bytes, [&](Page &page, size_t cell) __attribute__((always_inline)) {
        Shadow::access<KIND>(page, cell, now, Order<false>{region, address});
      });
}

// Most accesses are reads of shared memory that was written before the last barrier. This records
// one with no call, or else returns false, and can be repeated.
[[gnu::always_inline]] inline bool read_settled(Region &region, size_t offset, size_t bytes,
                                                Record now) {
  const Page *page = region.shadow.page_with_cells(offset, bytes);
  if (!page || !page->writes || !page->reads || page->atomics) return false;
  const Record block = order::clock.block, span = order::clock.barrier - block;
  const size_t first = offset % Page::bytes >> page->shift;
  const Record *write = page->writes + first, *end = write + (bytes >> page->shift);
  for (Concurrent *reads = page->reads + first; write < end; write++, reads++) {
    if (*write - block >= span) return false;
    (order::precedes<true>(reads->first) ? reads->first : reads->latest) = now;
  }
  return true;
}

[[gnu::always_inline]] inline Site &site_for(Kind kind, uintptr_t address, size_t bytes,
                                             uintptr_t pc) {
  Site &site = sites[pc % std::size(sites)];
  if (site.pc != pc || !site.region->holds(address, bytes)) [[unlikely]]
    refill(site, kind, address, bytes, pc);
  return site;
}

// Arguments and constants have a cache of their own, and are not counted.
void count(const Site &site, Kind kind, uintptr_t address, size_t bytes, size_t width) {
  if (width && (site.region->space != Space::read_only || site.region->is_tensor))
    profile::count(*site.region, kind, address, bytes, width, site.number);
}

// GCC reports a type that is less aligned than it is large as a range, and not its alignment. It is
// taken to move in words, or in what its size allows.
template <Kind KIND>
void count_range(uintptr_t address, size_t bytes, uintptr_t pc) {
  const size_t width = std::min((address | bytes) & -(address | bytes), size_t(4));
  count(site_for(KIND, address, bytes, pc), KIND, address, bytes, width);
}

template <Kind KIND>
void count_access(uintptr_t address, size_t bytes, uintptr_t pc) {
  if (bytes > 16 || bytes & (bytes - 1) || address % bytes) count_range<KIND>(address, bytes, pc);
  else count(site_for(KIND, address, bytes, pc), KIND, address, bytes, bytes);
}

template <Kind KIND, bool NEEDS_VALUE = KIND != WRITE>
void access(uintptr_t address, size_t bytes, uintptr_t pc) {
  Site &site = site_for(KIND, address, bytes, pc);
  Region &region = *site.region;
  if (region.space == Space::read_only && !(KIND & WRITE)) return;
  const Record now = with_kind(order::clock.now, KIND) | site.number;
  last_access = {address, now};
  if (KIND == READ && region.space == Space::shared &&
      read_settled(region, address - region.begin, bytes, now))
    return;
  if (region.space == Space::shared) access_shared<KIND, NEEDS_VALUE>(region, address, bytes, now);
  else if (region.space == Space::global) access_global<KIND>(region, address, bytes, now);
  else wrote_read_only(region, address, now);
}

// A volatile write is a plain one, unless a fence has made it a flag for other threads.
void on_event(ow_event event, uintptr_t address, size_t bytes, uintptr_t pc) {
  if (!bytes) return;
  if (profile::is_on) {
    const bool is_read = event == OW_VOLATILE_READ || event == OW_ATOMIC_READ;
    return (is_read ? count_access<READ> : count_access<WRITE>)(address, bytes, pc);
  }
  if (event == OW_VOLATILE_READ || event == OW_ATOMIC_READ) {
    order::acquire(address);
    access<ATOMIC_READ>(address, bytes, pc);
  } else if (event == OW_ATOMIC_WRITE || order::has_fenced()) {
    access<ATOMIC_WRITE, false>(address, bytes, pc);
    order::release(address);
  } else {
    access<WRITE>(address, bytes, pc);
  }
}

}  // namespace

void observe_launch() {
  if (!peeks.empty()) peeks.clear();
  ow_observing = {0, OW_NOT_OBSERVING, access<READ>, access<WRITE>, on_event, explain};
  if (profile::is_on)
    ow_observing.read = count_access<READ>, ow_observing.write = count_access<WRITE>;
}

// Only a build for profiles calls these.
#define RANGE(verb, KIND)                                                                         \
  extern "C" [[gnu::visibility("default")]] void ow_emulated_##verb(uintptr_t at, size_t bytes) { \
    if (at - ow_observing.private_begin >= ow_observing.private_bytes)                            \
      count_range<KIND>(at, bytes, reinterpret_cast<uintptr_t>(__builtin_return_address(0)));     \
  }
RANGE(read_range, READ)
RANGE(write_range, WRITE)

void stop_observing() { ow_observing = {.private_bytes = OW_NOT_OBSERVING}; }

void end_if_unwritten_was_read() {
  if (has_read_unwritten) _Exit(1);
}

Space record_access(Kind kind, const void *memory, size_t bytes, size_t width, uintptr_t pc) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory);
  const Site &site = site_for(kind, address, bytes, pc);
  if (profile::is_on) count(site, kind, address, bytes, width);
  else (kind == READ ? access<READ> : access<WRITE>)(address, bytes, pc);
  return site.region->space;
}

void forget_write(const void *memory, size_t bytes) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory);
  Region &region = *region_at(address);
  region.shadow.for_each_cell(address - region.begin, bytes, [](Page &page, size_t cell) {
    if (page.writes) page.writes[cell] = 0;
  });
}

void record_transfer(Kind kind, const void *memory, size_t bytes) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory);
  Region *region = region_at(address);
  if (!region || region->space != Space::global || !region->holds(address, bytes)) return;
  const Record now = with_kind(order::clock.now, kind);
  (kind == READ ? access_global<READ> : access_global<WRITE>)(*region, address, bytes, now);
}

void begin_atomic(const volatile void *memory, size_t bytes, Update update) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory);
  const uintptr_t pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  stack_of_atomic = ow_observing.private_begin;
  ow_observing.private_begin = 0, ow_observing.private_bytes = OW_NOT_OBSERVING;
  if (address - stack_of_atomic < Fiber::stack_bytes) {
    fault("an atomic on a local variable", with_kind(order::clock.now, ATOMIC_WRITE) | site_at(pc),
          "Atomics work only on global and shared memory.");
  }
  if (profile::is_on) return count_access<WRITE>(address, bytes, pc);
  if (update == Update::conditional && last_access.address == address &&
      last_access.record == (with_kind(order::clock.now, READ) | site_of(last_access.record))) {
    peeks.insert(site_of(last_access.record));
  }
  order::acquire(address);
  if (update == Update::exchange) access<ATOMIC_WRITE, false>(address, bytes, pc);
  else access<ATOMIC_WRITE>(address, bytes, pc);
  order::release(address);
}

void end_atomic() {
  ow_observing.private_begin = stack_of_atomic, ow_observing.private_bytes = Fiber::stack_bytes;
}

void fence(bool within_block) { order::fence(within_block); }

}  // namespace ow::emulation
