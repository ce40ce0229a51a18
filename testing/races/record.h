// One memory access, as a race detector remembers it.
#ifndef OPWRIGHT_RACES_RECORD_H_
#define OPWRIGHT_RACES_RECORD_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ow_observer.h"

namespace ow::races {

// A detector's clock advances wherever threads synchronise. It starts at 1.
using Time = uint32_t;

// A volatile read counts as an atomic one.
enum Kind { READ, WRITE, ATOMIC_READ, ATOMIC_WRITE };

// From the high bits down: the time, the thread, the kind and the site. So records compare as their
// times do, and 0 is an access that precedes all others.
using Record = uint64_t;

constexpr int site_bits = 20, thread_shift = site_bits + 2;

constexpr Record record_at(Time time, int thread = 0) {
  return Record(time) << 32 | Record(thread) << thread_shift;
}
constexpr Record with_kind(Record record, Kind kind) { return record | Record(kind) << site_bits; }
constexpr Time time_of(Record record) { return record >> 32; }
constexpr int thread_of(Record record) { return uint32_t(record) >> thread_shift; }
constexpr Kind kind_of(Record record) { return Kind(record >> site_bits & 3); }
constexpr uint32_t site_of(Record record) { return record & ((1 << site_bits) - 1); }
constexpr bool is_read(Record record) { return !(kind_of(record) & WRITE); }

// The number of the instruction before `pc`. Site 0 is in no code.
uint32_t site_at(uintptr_t pc);

// "reads", "writes" and so on.
const char *verb_of(Record record);

// FILE:LINE for each inlined call at a site, the innermost first.
std::vector<std::string> frames_of(uint32_t site);

// " at FILE:LINE", and the operator's own line if that is in a helper; or "" if that is not known.
std::string place_of(Record record);

// Stops observing this thread for a while. A detector calls the standard library only so, since the
// linker may have taken a template's code from a traced file.
class Unobserved {
 public:
  Unobserved() : begin_(ow_observing.private_begin), bytes_(ow_observing.private_bytes) {
    ow_observing.private_begin = 0, ow_observing.private_bytes = OW_NOT_OBSERVING;
  }
  Unobserved(const Unobserved &) = delete;
  ~Unobserved() { ow_observing.private_begin = begin_, ow_observing.private_bytes = bytes_; }

 private:
  uintptr_t begin_, bytes_;
};

}  // namespace ow::races

#endif
