// Happens-before: which earlier accesses CUDA orders before those of the running thread. It does
// not depend on the order that the emulator took, except through the order of atomics on one
// address.
#ifndef OPWRIGHT_EMULATION_ORDER_H_
#define OPWRIGHT_EMULATION_ORDER_H_

#include <string>

#include "cuda_runtime.h"
#include "testing/races/record.h"

namespace ow::emulation::order {

using races::Record;
using races::Time;

// What the lanes of a warp have done before these times precedes what they do now.
struct WarpClock {
  Time all;                        // for every lane, and known to every lane
  Time latest;                     // of `known`
  Time known[warpSize][warpSize];  // by the lane that knows, then by the lane that it knows of
};

// A shuffle or a vote waits for earlier reads, but only __syncwarp makes writes visible.
struct Warp {
  WarpClock reads, writes;
};

extern struct Clock {
  Time time;
  Record now;  // of the running thread
  // Records below `settled` are of work that has ended. Those from `block` on are of this block,
  // and from `barrier` on they follow its last barrier.
  Record settled, block, barrier;
  Warp warps[1024 / warpSize];
} clock;

// Streams. Work that was queued at `queued` follows all that had run by then.
void begin_stream(const void *stream);
void begin_work(Time queued);
bool overlaps_other_work();
// Starts the clock again. No work may be queued, and no record be kept.
void restart();

// `kernel` is null for a copy or a fill, which counts as one thread.
void begin_launch(const void *kernel, dim3 threads);
void begin_block(uint3 index);
void pass_barrier();
void pass_exchange(int warp, unsigned lanes, bool orders_writes);
inline void run_thread(int thread) { clock.now = races::record_at(clock.time, thread); }

// A fence and a later atomic release all that precedes the fence. An atomic on the same address
// acquires that, even with no fence after it, as in NVIDIA's own samples.
void fence(bool within_block);
bool has_fenced();
void acquire(uintptr_t address);
void release(uintptr_t address);

// Whether it precedes this thread by program order, a barrier, an exchange or a kernel's end.
template <bool IN_SHARED>
[[gnu::always_inline]] inline bool precedes(Record earlier) {
  if (earlier < clock.barrier)
    return IN_SHARED || earlier < clock.settled || earlier >= clock.block;
  const int own = races::thread_of(clock.now), other = races::thread_of(earlier);
  if (own == other) return true;
  if ((own ^ other) >= warpSize) return false;
  const Warp &warp = clock.warps[own / warpSize];
  const WarpClock &known = races::is_read(earlier) ? warp.reads : warp.writes;
  const Time time = races::time_of(earlier);
  return time < known.all ||
         (time < known.latest && time < known.known[own % warpSize][other % warpSize]);
}

// Whether it precedes this thread by way of fences and atomics, or by being on the same stream.
bool precedes_indirectly(Record earlier);

// "thread (1, 0, 0) of block (2, 0, 0) of the kernel NAME"
std::string author_of(Record record);

// What would order it before this thread.
const char *remedy_for(Record earlier);

uint3 unflatten(uint64_t index, dim3 size);

}  // namespace ow::emulation::order

#endif
