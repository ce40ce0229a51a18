#include "testing/races/record.h"

#include <err.h>
#include <sanitizer/common_interface_defs.h>

#include <string_view>
#include <unordered_map>
#include <vector>

namespace ow::races {
namespace {

std::unordered_map<uintptr_t, uint32_t> sites;
std::vector<uintptr_t> addresses = {0};

bool is_helper(std::string_view place) {
  return place.starts_with("/usr/") || place.find("/include/") != place.npos;
}

}  // namespace

uint32_t site_at(uintptr_t pc) {
  const Unobserved pause;
  const auto [entry, is_new] = sites.try_emplace(pc, addresses.size());
  if (is_new) addresses.push_back(pc);
  if (entry->second >> site_bits) errx(2, "too many instructions for the race detector");
  return entry->second;
}

const char *verb_of(Record record) {
  const char *const verbs[] = {"reads", "writes", "atomically reads", "atomically writes"};
  return verbs[kind_of(record)];
}

std::vector<std::string> frames_of(uint32_t site) {
  // A string for each frame, and then an empty one.
  char text[8192] = "";
  if (site)
    __sanitizer_symbolize_pc(reinterpret_cast<void *>(addresses[site]), "%s:%l", text,
                             sizeof text - 1);
  std::vector<std::string> frames;
  for (const char *next = text; *next;) {
    std::string_view place = next;
    next += place.size() + 1;
    for (const std::string_view prefix : {"/proc/self/cwd/", "./"}) {
      if (place.starts_with(prefix)) place.remove_prefix(prefix.size());
    }
    if (!place.starts_with('<')) frames.emplace_back(place);
  }
  return frames;
}

std::string place_of(Record record) {
  std::string text;
  for (const std::string &place : frames_of(site_of(record))) {
    if (text.empty()) text.append(" at ").append(place);
    else if (!is_helper(place)) text.append(", from ").append(place);
    if (!is_helper(place)) break;
  }
  return text;
}

}  // namespace ow::races
