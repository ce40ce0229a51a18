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

std::string place_of(Record record) {
  if (!site_of(record)) return "";
  // A string for each inlined call, the innermost first, and then an empty one.
  char frames[8192] = "";
  __sanitizer_symbolize_pc(reinterpret_cast<void *>(addresses[site_of(record)]), "%s:%l", frames,
                           sizeof frames - 1);
  std::string text;
  for (const char *next = frames; *next;) {
    std::string_view place = next;
    next += place.size() + 1;
    if (place.starts_with('<')) continue;
    for (const std::string_view prefix : {"/proc/self/cwd/", "./"}) {
      if (place.starts_with(prefix)) place.remove_prefix(prefix.size());
    }
    if (text.empty()) text.append(" at ").append(place);
    else if (!is_helper(place)) text.append(", from ").append(place);
    if (!is_helper(place)) break;
  }
  return text;
}

}  // namespace ow::races
