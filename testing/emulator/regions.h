// The memory that device code may access.
#ifndef OPWRIGHT_EMULATION_REGIONS_H_
#define OPWRIGHT_EMULATION_REGIONS_H_

#include <string>
#include <vector>

#include "testing/races/shadow.h"

namespace ow::emulation {

enum class Space { read_only, global, shared };

// 32 bytes, as a profile knows them.
struct Sector {
  uint64_t touched;
  uint32_t warp;
  bool is_dirty, was_written;
};

// A removed region stays as an empty one, or becomes another, so a pointer to it can be cached.
struct Region {
  uintptr_t begin = 0;
  size_t bytes = 0;
  Space space = Space::read_only;
  std::string name;
  races::Shadow shadow;
  bool is_tensor = false;       // from cudaMalloc
  std::vector<Sector> sectors;  // only in a profile

  bool holds(uintptr_t address, size_t count) const {
    return address - begin < bytes && count <= bytes - (address - begin);
  }
};

// Null if it has no bytes.
Region *add_region(const void *begin, size_t bytes, Space space, std::string name);
void remove_region(const void *begin);

// Adds the region of the running kernel's arguments.
void add_arguments(const void *begin, size_t bytes);

// Null if it is no memory of the device. A variable becomes a region when it is first asked for.
Region *region_at(uintptr_t address);

bool is_host(const void *memory);

// Those that a kernel has used so far.
std::vector<Region *> shared_regions();

// Whose memory an address in no region is, such as "the host's stack"; or "" if that is not known.
std::string owner_of(uintptr_t address);

// Drops every region's records.
void forget_accesses();

}  // namespace ow::emulation

#endif
