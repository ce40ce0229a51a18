// Lanes run one after another here. A warp's instruction is put together again from each lane's
// n-th access at the same place in the code, since they last met.
#include "profile.h"

#include <err.h>

#include <algorithm>
#include <utility>

#include "symbols.h"

namespace ow::emulation::profile {

const bool is_on = getenv("OPWRIGHT_PROFILE");

namespace {

constexpr size_t sector_bytes = 32, banks = 32;
// How much other traffic a cached sector outlasts. A warp's own reuse waits while all other warps
// run, so it has a multiprocessor's share of the caches. Other warps ran beside it, and have a
// part of L2.
constexpr uint64_t own_reach = (256 << 10) / sector_bytes, reach = (8 << 20) / sector_bytes;

struct Counts {
  bool is_shared, is_write;
  uint64_t requests, lanes, bytes, wide_bytes;
  uint64_t sectors, moved, needed;  // of global memory
  uint64_t conflicts;               // of shared memory
};

struct Request {
  uint32_t site;
  Region *region;
  unsigned width, lanes;
  uintptr_t address[warpSize];
  uint8_t bytes[warpSize];
};

struct Site {
  Counts counts;
  uint64_t round;
  int lane;
  size_t next;
  std::vector<uint32_t> requests;  // of this round
};

std::vector<Site> sites;
std::vector<Request> requests;
uint64_t round_number = 1, traffic = reach;

void touch(Counts &counts, Region &region, uintptr_t sector, uint64_t warp) {
  const size_t at = sector - region.begin / sector_bytes;
  if (region.sectors.empty()) region.sectors.resize(region.bytes / sector_bytes + 2);
  Sector &state = region.sectors[at];
  const bool is_cached =
      traffic - state.touched < (state.warp == uint32_t(warp) ? own_reach : reach);
  if (!is_cached) state.is_dirty = false, traffic++;
  counts.moved += counts.is_write ? !std::exchange(state.is_dirty, true) : !is_cached;
  // A tensor's sector must be read if nothing wrote it first, and written once.
  if (region.is_tensor)
    counts.needed += counts.is_write ? !std::exchange(state.was_written, true) : !state.touched;
  state.touched = traffic, state.warp = warp;
}

void count_sectors(Counts &counts, const Request &request, uint64_t warp) {
  struct {
    uintptr_t number;
    uint32_t bytes;
  } sectors[2 * warpSize];
  int count = 0;
  for (unsigned rest = request.lanes; rest; rest &= rest - 1) {
    const int lane = __builtin_ctz(rest);
    const uintptr_t number = request.address[lane] / sector_bytes;
    int k = count - 1;
    while (k >= 0 && sectors[k].number != number) k--;
    if (k < 0) sectors[k = count++] = {number, 0};
    sectors[k].bytes |= ((1u << request.bytes[lane]) - 1) << request.address[lane] % sector_bytes;
  }
  counts.sectors += count;
  for (int k = 0; k < count; k++) {
    counts.bytes += __builtin_popcount(sectors[k].bytes);
    // Lanes may have been in different allocations.
    const uintptr_t first = sectors[k].number * sector_bytes + __builtin_ctz(sectors[k].bytes);
    Region *region = request.region->holds(first, 1) ? request.region : region_at(first);
    touch(counts, *region, sectors[k].number, warp);
  }
}

// Shared memory serves 128 bytes at a time: a warp of words, or half or a quarter of a wider one.
// Within that, each further word of one bank takes another turn.
void count_conflicts(Counts &counts, const Request &request) {
  const int together = warpSize / std::max(request.width / 4, 1u);
  for (int first = 0; first < warpSize; first += together) {
    uintptr_t words[warpSize];
    int count = 0, turns = 1, of_bank[banks] = {};
    for (int lane = first; lane < first + together; lane++) {
      const uintptr_t word = request.address[lane] / 4;
      if (!(request.lanes >> lane & 1) || std::count(words, words + count, word)) continue;
      words[count++] = word;
      turns = std::max(turns, ++of_bank[word % banks]);
    }
    counts.conflicts += turns - 1, counts.bytes += count * request.width;
  }
}

FILE *output() {
  static FILE *file = fopen(getenv("OPWRIGHT_PROFILE"), "a");
  if (!file) err(2, "OPWRIGHT_PROFILE");
  return file;
}

void print_text(const std::string &text) {
  fputc('"', output());
  for (const unsigned char c : text)
    fprintf(output(), c < ' ' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
  fputc('"', output());
}

void print(const std::string &kernel, dim3 grid, dim3 block, size_t shared_bytes) {
  fputs("{\"kernel\": ", output()), print_text(kernel);
  fprintf(output(), ", \"blocks\": %lu, \"threads\": %u, \"shared_bytes\": %zu, \"sites\": [",
          uint64_t(grid.x) * grid.y * grid.z, block.x * block.y * block.z, shared_bytes);
  const char *separator = "";
  for (uint32_t site = 0; site < sites.size(); site++) {
    const Counts c = std::exchange(sites[site].counts, {});
    if (!c.bytes) continue;
    fprintf(output(),
            "%s{\"is_shared\": %d, \"is_write\": %d, \"requests\": %lu, \"lanes\": %lu, "
            "\"bytes\": %lu, \"wide_bytes\": %lu, \"sectors\": %lu, \"moved\": %lu, "
            "\"needed\": %lu, \"conflicts\": %lu, \"frames\": [",
            std::exchange(separator, ", "), c.is_shared, c.is_write, c.requests, c.lanes, c.bytes,
            c.wide_bytes, c.sectors, c.moved, c.needed, c.conflicts);
    const char *between = "";
    for (const std::string &frame : races::frames_of(site))
      fputs(std::exchange(between, ", "), output()), print_text(frame);
    fputs("]}", output());
  }
  fputs("]}\n", output());
  fflush(output());
}

}  // namespace

void count(Region &region, races::Kind kind, uintptr_t address, size_t bytes, size_t width,
           uint32_t number) {
  const races::Unobserved pause;
  if (number >= sites.size()) sites.resize(number + 1);
  Site &site = sites[number];
  site.counts.is_shared = region.space == Space::shared, site.counts.is_write = kind & races::WRITE;
  if (site.round != round_number) site.round = round_number, site.lane = -1, site.requests.clear();
  if (site.lane != lane()) site.lane = lane(), site.next = 0;
  for (size_t done = 0; done < bytes; done += width) {
    if (site.next == site.requests.size()) {
      site.requests.push_back(requests.size());
      requests.push_back({number, &region, unsigned(width)});
    }
    Request &request = requests[site.requests[site.next++]];
    request.lanes |= 1u << lane();
    request.address[lane()] = address + done, request.bytes[lane()] = std::min(width, bytes - done);
  }
}

void end_round(uint64_t warp) {
  for (const Request &request : requests) {
    Counts &counts = sites[request.site].counts;
    counts.requests++, counts.lanes += __builtin_popcount(request.lanes);
    const uint64_t before = counts.bytes;
    if (request.region->space == Space::shared) count_conflicts(counts, request);
    else count_sectors(counts, request, warp);
    if (request.width == 16) counts.wide_bytes += counts.bytes - before;
  }
  requests.clear();
  round_number++;
}

void end_launch(const cudaLaunchConfig_t &config, const void *kernel) {
  print(symbol_at(reinterpret_cast<uintptr_t>(kernel)).value().mangled, config.gridDim,
        config.blockDim, config.dynamicSmemBytes);
}

void count_transfer(const void *to, const void *from, size_t bytes) {
  if (!bytes || is_host(to) || (from && is_host(from))) return;
  if (sites.empty()) sites.resize(1);
  Counts &counts = sites[0].counts;
  for (const void *memory : {from, to}) {
    if (!memory) continue;
    const uintptr_t first = reinterpret_cast<uintptr_t>(memory), last = first + bytes - 1;
    Region &region = *region_at(first);
    counts.is_write = memory == to;
    counts.bytes += bytes, counts.wide_bytes += bytes;
    for (uintptr_t sector = first / sector_bytes; sector <= last / sector_bytes; sector++)
      counts.sectors++, touch(counts, region, sector, -1);
  }
  print("", {0}, {0}, 0);
}

}  // namespace ow::emulation::profile
